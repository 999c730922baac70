//! Finding conversations by the words in their titles and messages.

use crate::{Conversation, Result, Store};

/// An excerpt has this many words before the one that was found, and this many in all.
const WORDS_BEFORE: usize = 3;
const EXCERPT_WORDS: usize = 16;
const EXCERPT_LETTERS: usize = 200;

/// A conversation that a search has found.
#[derive(Debug)]
pub struct FoundConversation {
    /// The conversation.
    pub conversation: Conversation,
    /// A piece of a message with a word that the title lacks. `None` if the title has them all.
    pub excerpt: Option<String>,
}

/// The conversations that hold every word of `search`, in any case, newest first and at most
/// `limit`. Terminals are left out.
pub fn search_conversations(
    store: &Store,
    search: &str,
    limit: usize,
) -> Result<Vec<FoundConversation>> {
    // SQLite knows the case of ASCII letters only, so the words are compared here.
    let search = search.to_lowercase();
    let sql = "SELECT * FROM conversations WHERE channel != 'terminal'
               ORDER BY last_used DESC, id DESC";
    let mut select = store.database.prepare_cached(sql)?;
    let mut found = Vec::new();
    for conversation in select.query_map([], Conversation::from_row)? {
        if found.len() >= limit {
            break;
        }
        let conversation = conversation?;
        let title = conversation.title.to_lowercase();
        let wanted: Vec<_> = search.split_whitespace().filter(|it| !title.contains(it)).collect();
        let Some(first) = wanted.first() else {
            found.push(FoundConversation { conversation, excerpt: None });
            continue;
        };
        let text = messages_of(store, conversation.id)?;
        let lower_case = text.to_lowercase();
        if wanted.iter().all(|word| lower_case.contains(word)) {
            found.push(FoundConversation { conversation, excerpt: excerpt(&text, first) });
        }
    }
    Ok(found)
}

/// How many conversations a search for no words finds.
pub fn count_conversations(store: &Store) -> Result<usize> {
    let sql = "SELECT count(*) FROM conversations WHERE channel != 'terminal'";
    let count: u32 = store.database.prepare_cached(sql)?.query_row([], |row| row.get(0))?;
    Ok(count as usize)
}

/// What the person and Claude have said, as one text.
fn messages_of(store: &Store, conversation: i64) -> Result<String> {
    let sql = "SELECT ifnull(group_concat(event ->> 'text', ' … '), '') FROM transcripts
               WHERE conversation = ? AND event ->> 'event' IN ('said', 'text')";
    Ok(store.database.prepare_cached(sql)?.query_row([conversation], |row| row.get(0))?)
}

fn excerpt(text: &str, wanted: &str) -> Option<String> {
    let place = text.split_whitespace().position(|word| word.to_lowercase().contains(wanted))?;
    let words = text.split_whitespace().skip(place.saturating_sub(WORDS_BEFORE));
    let words: Vec<_> = words.take(EXCERPT_WORDS).collect();
    Some(words.join(" ").chars().take(EXCERPT_LETTERS).collect())
}
