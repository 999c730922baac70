//! Splits what a person wrote into plain words.

/// Lower-case words, numbers and clock times, with `,` for any pause and `-` for a range.
/// Contractions are spelled out, so that every negation is `not`.
pub(crate) fn split_words(text: &str) -> Vec<String> {
    let text = text
        .to_lowercase()
        .replace(['’', '‘', '`', 'ʼ'], "'")
        .replace("a.m.", "am")
        .replace("p.m.", "pm");
    let letters: Vec<char> =
        text.replace("℃", "°c").replace("℉", "°f").replace('º', "°").chars().collect();
    let mut spaced = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let before = at.checked_sub(1).and_then(|at| letters.get(at));
        let after = letters.get(at + 1);
        let is =
            |side: Option<&char>, test: fn(char) -> bool| side.is_some_and(|letter| test(*letter));
        let between_digits = is(before, char::is_numeric) && is(after, char::is_numeric);
        match letter {
            '.' | ':' if between_digits => spaced.push(letter),
            '\'' => spaced.push(letter),
            '_' | '"' | '“' | '”' => spaced.push(' '),
            '.' if is(before, char::is_alphanumeric) && is(after, char::is_alphabetic) => {
                spaced.push(' ')
            }
            '-' | '–' | '—' if is(after, char::is_numeric) => spaced.push_str(" - "),
            '-' | '–' if is(before, char::is_alphabetic) && is(after, char::is_alphabetic) => {
                let between_days =
                    ["mon", "tue", "wed", "thu", "fri", "sat", "sun"].iter().any(|day| {
                        spaced.rsplit(' ').next().is_some_and(|word| {
                            word.starts_with(day) && (word.len() <= 5 || word.ends_with("day"))
                        })
                    });
                spaced.push_str(if between_days { " - " } else { " " });
            }
            '-' | '–'
                if is(letters.get(at + 2), char::is_numeric)
                    && is(after, char::is_whitespace)
                    && ends_in_a_time(&spaced) =>
            {
                spaced.push_str(" - ");
            }
            '.' | ',' | ';' | ':' | '!' | '?' | '-' | '–' | '—' | '(' | ')' | '…' => {
                spaced.push_str(" , ")
            }
            _ if letter.is_alphanumeric() => {
                if is(before, char::is_alphanumeric)
                    && is(before, char::is_numeric) != letter.is_numeric()
                {
                    spaced.push(' ');
                }
                spaced.push(letter);
            }
            _ => spaced.extend([' ', letter, ' ']),
        }
    }
    spaced.split_whitespace().flat_map(spelled_out).filter(|word| !word.is_empty()).collect()
}

fn ends_in_a_time(text: &str) -> bool {
    let text = text.trim_end();
    text.ends_with(char::is_numeric) || text.ends_with(" am") || text.ends_with(" pm")
}

fn spelled_out(word: &str) -> Vec<String> {
    let word = word.trim_matches('\'');
    let parts: &[&str] = match word {
        "can't" | "cant" | "cannot" => &["can", "not"],
        "won't" | "wont" => &["will", "not"],
        "dont" | "doesnt" | "didnt" | "shouldnt" | "mustnt" | "isnt" | "arent" => {
            &[word.trim_end_matches("nt"), "not"]
        }
        "it's" => &["it", "is"],
        "thats" | "theres" | "hes" | "shes" => &[word.trim_end_matches('s')],
        "im" => &["i", "am"],
        "theyll" | "youll" => &[word.trim_end_matches("ll"), "will"],
        "theyre" | "youre" => &[word.trim_end_matches("re"), "are"],
        _ => match word.rsplit_once('\'') {
            Some((start, "t")) if start.ends_with('n') => &[start.trim_end_matches('n'), "not"],
            Some((start, "d")) => &[start, "would"],
            Some((start, "re")) => &[start, "are"],
            Some((start, "ve")) => &[start, "have"],
            Some((start, "ll")) => &[start, "will"],
            Some((start, "m")) => &[start, "am"],
            Some((start, "s")) => &[start],
            _ => return vec![word.replace('\'', "")],
        },
    };
    parts.iter().map(|part| (*part).to_owned()).collect()
}

/// In lower case, with `doorCode` as `door_code`.
pub(crate) fn snake_case(name: &str) -> std::borrow::Cow<'_, str> {
    if !name.contains(|letter: char| letter.is_ascii_uppercase()) {
        return name.into();
    }
    let mut snake = String::new();
    let mut last = ' ';
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && last.is_ascii_lowercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
        last = letter;
    }
    snake.into()
}
