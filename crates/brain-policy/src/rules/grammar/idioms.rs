//! The turns of phrase that rules know, as tables of patterns. Single words are in `vocabulary`.

use super::pattern::Pattern;

/// A part may use those that come after it.
#[rustfmt::skip]
pub(super) const PARTS: &[(&str, &str)] = &[
    ("PERIOD", "(?:a|an|per|each|every|/|(?:in|within|during) (?:an?|any|any one|one|a single|\
        the (?:last|past|same|one|space of an?))|within|in) \
        (?:(?<count><N>|half(?: an?)?|quarter of an) )?(?<unit><UNIT>)(?: period| window)?|\
        (?<named>daily|hourly|weekly|today|that day|this hour)"),
    ("UNIT", "minutes?|mins?|hours?|hrs?|h|days?|weeks?"),
    ("N", "[0-9]+|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|\
        thirty|forty five|sixty|ninety"),
    ("DUSK", "sunset|sun set|sundown|sun down|dusk|nightfall|(?:it (?:is |gets |has got |has gone )?)?\
        dark(?: out| outside)?|(?:the )?suns? (?:is |has )?(?:gone down|goes down|sets|set|down|\
        below the horizon)"),
    ("DAWN", "sunrise|sun rise|sunup|dawn|daybreak|first light|it (?:is |gets )?(?:still )?\
        (?:light|daylight|daytime|bright)(?: out| outside)?|(?:the )?suns? (?:is |has )?(?:still )?\
        (?:comes up|come up|rises|risen|up|above the horizon)"),
    ("IF", "if|when|whenever|while|whilst|once|as long as|so long as|any time|anytime|every time"),
    ("WHO", "<ASKER>(?: (?:and|or|nor|,) (?:(?:by|from|via|through|in) )?<ASKER>)*"),
    ("ASKER", "(?:the |a |an |any |our |my )?(?:@|voice(?: (?:assistants?|agents?|commands?|\
        controls?|requests?))?|spoken (?:commands?|requests?)|chat(?: window| box| requests?)?|\
        terminal(?: sessions?| commands?)?|command line|(?:outside|external|third party) \
        (?:agents?|apps?|tools?|assistants?))"),
    ("VIA", "(?:(?:it |that |the request |a request )?(?:is |was )?(?:comes? in|comes?|coming in|\
        coming|asked|asked for|requested|made|done|told) )?(?:by|from|via|through|over|using|\
        in|on|with|for|to)"),
    ("AWAY", "(?:still )?(?:away from home|out of the house|out of town|away|gone out|out|gone|\
        left the house|left|not <HOME>)"),
    ("HOME", "(?:still |back |actually )?(?:at home|home|(?:in|at) the house|in|here|around)(?: yet)?"),
    ("END", "$| (?:,|if|when|while|with|unless|after|before|between|during)"),
    ("IS", "(?:is |are |am |has |have |s )?"),
    ("CAMERA", "cameras?|cams?|monitor|webcam|cctv"),
    ("YOUNG", "kids|children|boys|girls|twins|teens"),
    ("MODE", "(?<mode>away|home|night)"),
    ("WANTS", "(?:wants?|needs?|tr(?:y|ies)|asks?|plans?|has|have|would like|(?:is|are) \
        (?:going|about|trying)) to"),
];

/// Idioms, each with the plainer words that it is read as. They are tried in order.
#[rustfmt::skip]
pub(super) static REWRITES: [(Pattern, &str); 75] = [
    (Pattern::new("(?<than>more|less|higher|lower|louder|warmer|hotter|colder|brighter) then"),
        "$than than"),
    (Pattern::new("(?:hoover|vacuum)ing"), "starting the vacuum"),
    (Pattern::new("set (?<what>(?:[a-z]+ ){1,4}?)(?:going|running)"), "start $what"),
    (Pattern::new("(?<if><IF>|unless|until) its"), "$if it is"),
    (Pattern::new("(?:has|have) no business with"), "hands off"),
    (Pattern::new("(?:do )?not bother(?: with)?|no (?:point|sense)(?: in)?|(?:has|have) no (?:business|reason|\
        need|right)|(?:there is )?no (?:need|reason) (?:for|to)|do(?:es)? not need to|^skip|zero (?<none>[a-z]+ [a-z]+|[a-z]+s)|\
        none of the (?<what>[a-z]+) (?<is>go|goes|gets?|should|are|is|can|may)"), "no $none $what $is"),
    (Pattern::new("hold off(?: on)?|(?:there is )?no call (?:for|to)|\
        ^(?:it is |its |it )?(?:just )?(?:daft|silly|pointless|stupid|mad|a waste(?: of [a-z]+)?)(?: to)?"), "no"),
    (Pattern::new("(?<what>[a-z]+ing [^,]*) is not on$"), "no $what"),
    (Pattern::new("keep (?<who><WHO>) (?:away from|out of|off)"), "$who hands off"),
    (Pattern::new("(?:and|but) no (?:further|higher|louder|hotter|warmer|brighter|wider)$"), "at most"),
    (Pattern::new("anything (?<limit>(?:over|above|below|under|(?:more|less|higher|lower|louder) than) [0-9]+)"),
        "$limit"),
    (Pattern::new("(?:stay|stays|keep) (?:out of|off|away from) (?<the>the|my|our)"), "off limits $the"),
    (Pattern::new("(?<put>put|puts|putting|turn|turning|go|goes) (?<what>(?:[^,]* )?(?:lights?|lamps?|fire)) out"),
        "$put $what off"),
    (Pattern::new("(?:light|lighting) (?<what>the (?:[a-z]+ )?(?:fire|fireplace|stove|burner))"), "start $what"),
    (Pattern::new("(?:(?:any|some)thing (?:is |gets )?(?:to be )?)?(?:send|sending|sent) (?:anything |stuff |things )?\
        (?<to>to (?:[a-z]+ ){1,2}(?:phones?|iphone|ipad|pixel|mobile))"), "notify $to"),
    (Pattern::new("(?:water|watering) the garden"), "start the watering system"),
    (Pattern::new("(?:water|watering) (?<what>the (?:lawn|grass|planters|plants|beds))"), "start $what"),
    (Pattern::new("(?:come|comes) to (?:me|us)(?: for an? (?:yes|ok|okay|nod))?"), "ask"),
    (Pattern::new("(?<camera><CAMERA>) (?:live )?(?:feeds?|streams?)"), "$camera"),
    (Pattern::new("(?:can|may) (?<what>[^,]*?) (?:, )?(?:and|but) (?:nowhere|not from anywhere) else|\
        (?<done>[^,]*?) is fine , from anywhere else (?:it is|it|its) a no"), "only $what $done"),
    (Pattern::new("(?:is|are) just for"), "only for"),
    (Pattern::new("the only things? (?<who><WHO>) (?:is allowed to|can|may|gets to) (?<verb>[a-z]+) (?:is|are)"),
        "$who may only $verb"),
    (Pattern::new(", (?:up )?(?:until|till) (?<end>[0-9]+|midnight)"), "until $end"),
    (Pattern::new("(?<sound>spoken|talking|speaking|played|plays|announcements?|music|anything) out (?:on|in|of)"),
        "$sound on"),
    (Pattern::new("(?:keep|stop|prevent) (?<what>[^,]+?) from (?<verb>[a-z]+ing)"), "never $what $verb"),
    (Pattern::new("(?:is )?(?:picking|picks) up (?:motion|movement|something|anything)|\
        (?:detects|senses|sees|is detecting|is showing) (?:motion|movement)"), "detected"),
    (Pattern::new("(?<n>[0-9]+ %) (?:volume|brightness|speed)"), "$n"),
    (Pattern::new("(?<half>am|pm) (?<end>midnight|noon)"), "$half to $end"),
    (Pattern::new("(?:whatever|no matter what) [a-z]+ (?:says?|tells you|wants?|asks?)"), ""),
    (Pattern::new("(?:any|either|one) of the <YOUNG> , (?<a>[a-z]+) , (?<b>[a-z]+) (?:,|and|or) (?<c>[a-z]+) ,"),
        "$a or $b or $c"),
    (Pattern::new("(?:any|either|one) of the <YOUNG> , (?<a>[a-z]+) (?:,|and|or) (?<b>[a-z]+) ,"), "$a or $b"),
    (Pattern::new("(?:at night|overnight|in school hours|in work hours) , (?<time>[0-9:.]+|between|from|mon|monday)"), "$time"),
    (Pattern::new("not a single"), "no"),
    (Pattern::new("(?:any|every)thing (?<how>(?:[a-z@]+ ){0,4}?)(?:that|which) (?:would |could |will )?\
        (?<verb>(?:open|close|unlock|lock|arm|disarm|turn|switch|change|set|delete|start)s?)"), "$how $verb"),
    (Pattern::new("(?<verb>start|starts|starting|out) (?:cleaning|vacuuming|hoovering|mowing)"), "$verb"),
    (Pattern::new("(?<home>home|in|here|around) to (?:fix|sort|deal with) (?:it|things)(?: out)?"), "$home"),
    (Pattern::new("(?:put|puts|putting|switch|switching) the house (?:in|into|on|to) (?<mode>[a-z]+ mode)"),
        "turn $mode on"),
    (Pattern::new("(?<on>on|to|of|through|at) either"), "$on any"),
    (Pattern::new("(?<who><WHO>) (?:can|may|gets to|is allowed to) (?<what>[^,]*?)(?: ,)? (?:and|but) (?:nothing else|nowt else|that (?:is )?(?:it|all))$"),
        "$who may only $what"),
    (Pattern::new("at the very most"), "at most"),
    (Pattern::new("the two of us|the pair of us"), "both of us"),
    (Pattern::new("charg(?:e|ing) (?<the>the|our|my) (?<car>car|ev)"), "start $the $car charger"),
    (Pattern::new("<IF> it (?:is )?(?:an? |the )?(?<day>week ?(?:day|end)|[a-z]{3,6}day)"), "on $day"),
    (Pattern::new("<IF> it (?:is )?(?<time>(?:after|before|between|past|gone) (?:[0-9]+|noon|midnight))"),
        "$time"),
    (Pattern::new("(?:during|over|at|in|on) (?:the )?(?:supper|dinner|tea|breakfast|lunch|meal|work|working|\
        school|office|peak|quiet)(?: ?(?:time|times|hours|rate|nights|days))? , \
        (?<time>[0-9:.]+|between|from|weekdays|mon|monday|sun|sunday)"), "$time"),
    (Pattern::new("(?:to )?(?:some|any)thing else"), ""),
    (Pattern::new("(?:any|every)thing (?<past>past|beyond|over|after|more than) that"), "$past that"),
    (Pattern::new("^(?:stop|quit) (?<verb>[a-z]+ing)"), "never $verb"),
    (Pattern::new("(?<start>^|, |morning |night |[ap]m )neither"), "$start no"),
    (Pattern::new("(?:keeps?|gets?) (?:its|your|their|his|her) (?:hands|mitts|paws) off"), "hands off"),
    (Pattern::new("(?:is|are) (?:strictly )?read only|(?:can|may) only (?:read|look|watch)$|\
        (?:can|may) (?:read|look) but (?:not|never) touch"), "may only nothing"),
    (Pattern::new("<IF> (?<who>you|anything|something|anyone|someone|anybody|it|an agent|<WHO>) \
        <WANTS>"), "before $who"),
    (Pattern::new("(?:anyone|anybody|anything) (?:wanting|who wants|that wants)(?: to)?"), ""),
    (Pattern::new("<IF> (?:a|the|any) request (?:to|for)"), "before"),
    (Pattern::new("<IF> (?<what>[^,]+?) (?:is|are) (?:going|about) to be"), "before $what"),
    (Pattern::new("(?:run|clear|(?:double )?check) (?:it |that |this )?(?:by|past|with) (?:me|us|one of us)|\
        (?:go|goes|come|comes) through (?:me|us)|(?:get|need|needs|want|wants|requires?) \
        (?:my|our|a|an) (?:ok|okay|yes|nod|thumbs up|say so|go ahead|sign off|blessing|approval|\
        permission)(?: from (?:me|us))?|(?:ok|okay) would(?: by (?:me|us))?|okayed|signed off|\
        (?:i|we) (?:want|need|have|get) to (?:approve|confirm|ok|okay)(?: it)?"), "ask"),
    (Pattern::new("only (?<what>[^,]*?)(?:if|when|once|after) (?:(?:i|we|you) (?:have )?)?\
        (?:ask|asked|approve|approved|agree|confirm|say so|say yes|said so|said yes|ok|okay)(?: it| me| first)*$"),
        "never $what without asking"),
    (Pattern::new("(?:from|by) you|(?:each|every)(?: single)? time$"), ""),
    (Pattern::new("(?:is|are) (?<when>daylight|daytime) only"), "only in $when"),
    (Pattern::new("(?<start>after [0-9:.]+(?: [ap]m)?) and (?:up to|until|till)"), "$start until"),
    (Pattern::new("(?:keep|keeps) (?:its|your|their) nose out of"), "hands off"),
    (Pattern::new("(?:our|a|an|the) (?:ok|okay|say so|go ahead|sign off)"), "my ok"),
    (Pattern::new("check(?:ed|ing|s)?(?: on)? (?<what>(?:the|any|our|my|a) [^,]*<CAMERA>)"),
        "look $what"),
    (Pattern::new("(?<what><CAMERA> [^,]*(?:be|gets?|is)) checked"), "$what viewed"),
    (Pattern::new("(?:pull|pulling|bring|bringing|pulled|open|opening|opened)(?: up)? \
        (?<what>(?:the|any|our|my|a) [^,]*<CAMERA>)"), "look $what"),
    (Pattern::new("(?:arm|arming|armed|set|setting|put|putting|switch|switching) \
        (?<what>(?:the|our) (?:[a-z]+ )?alarm(?: system)? |it )(?:to|in|into|on|for|as) \
        (?:armed )?<MODE>(?: mode)?"), "arm $mode $what"),
    (Pattern::new("(?<alarm>alarm [^,]*(?:be|gets?)) (?:armed|set|put) (?:to|in|into|on|for) \
        (?:armed )?<MODE>(?: mode)?"), "$alarm arm $mode"),
    (Pattern::new("(?:over to|to|into|on|in) (?<mode>heat|cool)(?:ing)?(?: mode)?(?<end><END>)"), "$mode mode $end"),
    (Pattern::new("(?:turn|turning|turned|switch|switching|switched) (?<what>[^,]*?)(?:on (?:or|and|/) \
        off|off (?:or|and|/) on)"), "change $what"),
    (Pattern::new(", (?:on or off|up or down|of any kind|either way)"), ""),
    (Pattern::new("(?:send|sending|sent|let|letting) (?<what>[^,]*?)(?:round|around|out)(?<end><END>)"), "start $what $end"),
    (Pattern::new("half (?:volume|brightness|speed|power)"), "50 %"),
    (Pattern::new("(?<n>[0-9]+) (?:amps?|volume)"), "$n"),
    (Pattern::new("(?:on )?(?<day>week ?day|weekend|school day) (?<part>morning|evening|afternoon)s?"),
        "$part on $day"),
    (Pattern::new("(?:every|each) (?<part>morning|evening|afternoon|night)"), "$part"),
];

// Who asks. An outside agent's name stands as `@`.

pub(super) static ONLY_WHO: Pattern = Pattern::new(
    "only (?<who><WHO>) (?:is allowed to|are allowed to|is permitted to|gets to|can|may|should)|\
     (?:nobody|no one|nothing|no agent) (?:but|except|other than|apart from) (?<other><WHO>)",
);
pub(super) static ONLY_VIA: Pattern =
    Pattern::new("only (?<between>[^,]*?)<VIA> (?<who><WHO>)|<VIA> (?<other><WHO>) only");
pub(super) static EXCEPT_WHO: Pattern = Pattern::new(
    "(?:except|unless|apart from|other than) (?:when |if )?(?:<VIA> |it is )?(?<who><WHO>)\
     (?: (?:asks|is asking|asking|does it))?",
);
pub(super) static WHO: Pattern = Pattern::new(
    "<IF> (?<other><WHO>) (?:asks|is asking)|(?:<IF> (?:<VIA> |it is )|<VIA> )?(?<who><WHO>)(?: is asking| is the one asking)?",
);
pub(super) static ASKER: Pattern = Pattern::new("<ASKER>");

// How often.

pub(super) static TIMES_A_PERIOD: Pattern = Pattern::new(
    "(?:(?<once>once|twice|already)|(?<times><N>) (?:times?|x|goes))(?: (?:at most|max|already))? <PERIOD>",
);
pub(super) static THINGS_A_PERIOD: Pattern =
    Pattern::new("(?<times><N>) (?<things>(?:[a-z]+ ){0,7}?)<PERIOD>");
pub(super) static ONCE_ALREADY: Pattern =
    Pattern::new("already (?<things>(?:[a-z]+ ){1,5}?)<PERIOD>");
pub(super) static GAP: Pattern = Pattern::new(
    "(?:(?:wait|leave|allow) (?:at least )?|at least )(?<count><N>|an?|half an) (?<unit><UNIT>) (?:between|before)",
);
/// What a number of things may not follow or go before, since it is then a time or a value.
pub(super) static BEFORE_NO_COUNT: Pattern = Pattern::new(
    "(?:after|before|between|from|until|till|past|at|and|-|above|below|under|least|[0-9]+|\
     (?:[0-9]+|am|pm) to)$",
);
pub(super) static AFTER_NO_COUNT: Pattern =
    Pattern::new("^(?:am|pm|o|oclock|degrees?|percent|c|f|km|mm|in the|at night|<UNIT>)");
/// The words that make a number of times the most that is allowed.
pub(super) static AT_MOST: Pattern = Pattern::new(
    "(?:and )?(?:no |any )?more(?: often)?(?: than(?: that)?)?|over(?: that)?|up to|at (?:the )?most|\
     (?:a )?max(?:imum)?(?: of)?|tops|only|limit(?:ed)?|cap(?:ped)?|restrict(?:ed)?|\
     (?:is|are) (?:plenty|enough|the limit|the max|the most)|(?:and )?that (?:is )?(?:it|all|enough|\
     plenty|your lot|the limit)|(?:beyond|after|past|over) that|\
     (?:a |the )?(?:second|third|fourth)(?: time| one)?",
);
pub(super) static ALREADY: Pattern =
    Pattern::new("<IF> (?<what>[^,]*?)already|<IF> (?<done>[^,]*?been)");
pub(super) static AGAIN: Pattern = Pattern::new(
    "(?:(?:doing|do|you do|it happens) (?:it|that|so) )?again|another(?: one)?|already",
);

// The sun.

pub(super) static SUN_DOWN: Pattern = Pattern::new(
    "(?:(?:at night|overnight) (?:, )?)?(?:(?:between |from |after )?<DUSK> (?:and before|or before|\
     and|to|until|till|til|through to|-) <DAWN>|before <DAWN> (?:or|and) after <DUSK>|\
     (?:after|past|from|<IF>) <DUSK>(?: onwards)?|(?:until|till) <DAWN>|in the dark|\
     (?:during|in) (?:the )?hours of darkness|(?<early>before <DAWN>))",
);
pub(super) static SUN_UP: Pattern = Pattern::new(
    "(?:between |from )?<DAWN> (?:and|to|until|till|til|-) <DUSK>|(?:before|until|till) <DUSK>|\
     (?:after|<IF>) <DAWN>|(?:in|during) (?:the |broad |full )?(?:daylight|daytime|day time)\
     (?: hours)?|during the day",
);
/// A window with the sun at one end and the clock at the other.
pub(super) static SUN_AND_CLOCK: [(Pattern, &str); 2] = [
    (
        Pattern::new(
            "(?:between|from) <DUSK> (?:and|to|until|till) (?<end>[0-9:.]+ pm|2[0-3]:[0-9]+|midnight)",
        ),
        "after sunset between noon and $end",
    ),
    (
        Pattern::new(
            "(?:between|from) (?<start>[0-9:.]+ pm|2[0-3]:[0-9]+|midnight) (?:and|to|until|till) <DAWN>",
        ),
        "after sunset between $start and noon",
    ),
];
pub(super) static SUN_WORD: Pattern =
    Pattern::new("sunset|sunrise|sundown|dusk|dawn|after dark|daylight");

// The state of the house.

pub(super) static OPENER: Pattern = Pattern::new(
    "(?<unless>unless|until|till|(?:except|other than|apart from) (?:<IF>|during|in|on|for))|\
     (?<plain><IF>|provided(?: that)?|providing|in case)|(?<bare>during|with|in|on|at|for)",
);
/// A condition that ended in one of these would have taken the first word of the rule.
pub(super) static UNFINISHED: Pattern = Pattern::new(
    "(?:no|not|none|nobody|the|an?|any|all|every|both|each|either|one|my|our|i|we|it|they|there|is|\
     are|has|have|to|of|by|at|someone|somebody|anyone|house|gets|goes|turned|switched|left)$",
);
/// "Rob is in" does not end where "the office" follows it.
pub(super) static GOES_ON: Pattern = Pattern::new(
    "in § (?:the|a|an|my|our|his|her|their|there|bed)|(?:out|away) § (?:in|of|there|at|on [a-z]+ [a-z]+|from)",
);
/// What may follow the number in a comparison.
pub(super) static WHERE: Pattern = Pattern::new(
    "^(?:outside|outdoors|out|out there|inside|indoors|upstairs|downstairs|(?:in|at|on) [a-z ]+)$",
);
pub(super) static NOBODY_HOME: Pattern = Pattern::new(
    "^(?:(?:there <IS>)?(?:nobody|no one|noone|no body|none of us|neither of us) <IS><HOME>|\
     (?:the |our )?(?:house|place|home|flat) <IS>(?:empty|unoccupied)|(?:an |the )?empty house|\
     (?:we|were|everyone|everybody|(?:all|both) of us|the (?:whole )?family) <IS>(?:all |both )?<AWAY>|\
     away)$",
);
pub(super) static SOMEONE_HOME: Pattern = Pattern::new(
    "^(?:(?:there <IS>)?(?:someone|somebody|anyone|anybody|(?:at least )?(?:either|any|one) of us|we|\
     were|people) <IS><HOME>|(?:the )?house <IS>occupied)$",
);
pub(super) static EVERYONE_HOME: Pattern = Pattern::new(
    "^(?:(?:everyone|everybody|(?:all|both) of us) <IS>|(?:we|were) <IS>(?:all|both) )<HOME>$",
);
pub(super) static PEOPLE_ARE: Pattern = Pattern::new(
    "^(?:both |either |(?<neither>neither ))?(?<people>[a-z ]+?) <IS>(?:both |all )?\
     (?:(?<away><AWAY>)|(?<home><HOME>)|(?<not>not )?at (?:the )?(?<zone>[a-z ]+))$",
);
pub(super) static COMPARISON: Pattern = Pattern::new(
    "(?:(?<above>above|over|past|exceeds?|tops|(?:more|higher|greater|faster|stronger|dearer|\
     (?<hot>hotter|warmer)) than)|(?<below>below|under|(?:less|lower|cheaper|(?<cold>colder|cooler)) \
     than)|(?<least>at least|reaches|hits)|at) (?<minus>- |minus )?(?:(?<money>[£$€]) )?\
     (?<value>[0-9]+(?:[.][0-9]+)?|zero|freezing)(?: (?<unit>° [cf]|degrees? (?:celsius|fahrenheit|[cf])|\
     degrees?|°|%|percent|per cent|k?w|watts|kilowatts?|kwh|mph|km / h|kmh|kph|knots|p|pence|c|cents?|f|\
     ppm|lux|lx|mm|cm|l|litres|liters|gallons|gal))?(?: (?:a|per|/) (?:kwh|unit))?(?: or (?:(?<more>more|above|higher|over)|\
     (?<less>less|below|lower|under)))?",
);

// The parts of a sentence besides the rule.

pub(super) static PERMITS: Pattern = Pattern::new(
    "(?:is|are|that|that is|thats) (?:always |still |totally |perfectly |obviously |of course |all )?\
     (?:fine|ok|okay|allowed|permitted|alright|grand|no problem|no bother|welcome)(?: by me| with me)?|\
     (?:fine|ok|okay|free|welcome) to|(?:can|may)(?: still| always)?|whenever$|does not$|help yourself(?: to)?|feel free to|go ahead and|by all means|\
     (?:whenever|any time|as much as|all) you (?:like|want)|(?:fine|ok|okay)$",
);
/// Words after which what is said is about the time or the place that was named before.
pub(super) static REFERS_BACK: Pattern = Pattern::new(
    "(?:, )?(?:then|that day|those days|that (?<part>morning|afternoon|evening)|(?:in|during|at) (?:that|those) (?:window|time|times|hours|stretch|slot|\
     period)|during (?:those|that|them|it))(?: please)?$",
);
/// With one of these in it, a remark might narrow or widen the rule.
pub(super) static QUALIFIES: Pattern = Pattern::new(
    "^(?:<IF>|unless|until|till|after|before|between|from|during|on|at|in|with|for|only|but|and|or|\
     nor|plus|also|even|especially|not|no|never|do not|ask|keep|leave|same|ditto|like|just|\
     provided|providing|apart|other|outside|under|over|above|below|up to|max)|except|excepted|excluded?|excluding|assuming|(?:can|may)$|\
     exceptions?|exempt|unless|permitting|allowed|fine|okay|ok|welcome|the same|ditto|includes|\
     including|included|applies|apply|goes for|(?:this|that|the) rule|(?:i|we) mean|^(?:[a-z]+ ){0,3}(?:too|as well)$|(?:counts?|off|on|them|it) (?:too|as well)$|\
     (?:either|instead|only)$|\
     (?:not|never) (?:mind|matter|count|care)|(?:can|may|could) (?:still|always)|(?:this|next) \
     (?:week|month|weekend)|today|tomorrow|tonight|(?:in|during|for|over|whole|all) (?:the )?\
     (?:winter|summer|spring|autumn|fall|holidays?|vacation|term)",
);
/// A piece with one of these is a clause, and not one more item of a list.
pub(super) static IS_A_CLAUSE: Pattern = Pattern::new(
    "i|we|it|its|they|he|she|hes|shes|you|me|us|him|her|them|that|thats|there|theres|is|are|was|were|\
     has|have|had|will|would|can|could|do|does|did|gets?|needs?|keeps?|makes?|costs?|goes|says?|\
     [a-z]+(?:s|ed) (?:the|a|an|my|our|up|out|off|on|in|like|to|so|at|from|everyone|right|too)",
);
pub(super) static BY_WHO: Pattern = Pattern::new(
    "@|(?:by|from|via|through|over|using|in|on|for|just) <ASKER>|^<ASKER>(?: [a-z]+)?$",
);
/// The last piece of a rule that is signed.
pub(super) static SIGNATURE: Pattern = Pattern::new(
    "^(?:(?:from|love|signed|thanks|thank you|this is|says) )?(?<name>[a-z]+)(?: x+| here)?$",
);
pub(super) static ONESELF: Pattern = Pattern::new("my|(?<if><IF>|unless|until|or|and) i");
/// A clause that begins here needs no comma before it.
pub(super) static CLAUSE_START: Pattern = Pattern::new(
    "^(?:(?:not )?even|its (?:an?|right|too|so|really|full|just)|there (?:is )?an?|it (?:is (?:an?|right|too|so|really|full)|took|wakes|costs?|keeps|scares|just|only|will|would)|(?:we|he|she|they|i) \
     (?:will|would|need|needs|hate|hates|keep|keeps)|something is|(?:i am|we are) [a-z]+ing)",
);
/// All that a piece says is what kind of rule the piece before it is.
pub(super) static BARE_MOOD: Pattern = Pattern::new(
    "^(?:(?:please |just )?(?:ask|check with|run (?:it|that) (?:by|past))(?: me| us)?(?: first)?|\
     (?<limit>keep it (?:under|below) that|that (?:is )?the (?:limit|max|most)|(?:no|not any) (?:more|higher) than that))$",
);
pub(super) static OTHER_DAYS: Pattern = Pattern::new("(?:on )?(?:any|every|all|the) other days?");
/// "Supper is 6 to 7" gives hours that have no "am" or "pm".
pub(super) static HOURS: Pattern = Pattern::new(
    "[0-9]{1,2} (?:to|till|until|and) [0-9]{1,2}|(?:at|from|until|till|by) [0-9]{1,2}",
);
pub(super) static NO_POINT: Pattern = Pattern::new("^no (?:point|sense|use)");
/// "After 10pm, also at weekends" may or may not be about the whole weekend.
pub(super) static ALSO_WHEN: Pattern = Pattern::new(
    "[a-z0-9]+ (?:, |and )?also (?:<IF>|at|on|in|after|before|between|during|by|from)",
);
pub(super) static THERE: Pattern = Pattern::new(
    "(?:in|out|up|down|over) there|(?<noun>anything|everything|nothing|lights?|lamps?|fan|heater) there",
);
pub(super) static HIS_OR_HER: Pattern = Pattern::new("his|her|him");
pub(super) static FOR_EVER: Pattern = Pattern::new("never|ever|always|at all");
pub(super) static FROM_THEM: Pattern = Pattern::new("(?<from>from|by) (?:him|her|it)");
pub(super) static STARTS_WITH_IF: Pattern = Pattern::new("^<IF>");
/// After a remark about an agent, the first "it" is that agent.
pub(super) static IT_ACTS: Pattern = Pattern::new(
    "^it (?<rest>(?:can|may|must|should|is not allowed|has to ask) .*? (?:it|them|the [a-z]+))",
);
/// What follows is said to be covered too.
pub(super) static EVEN_THE: Pattern = Pattern::new("^(?:not )?even (?:the|my|our|an?)");
/// Words that only stress a rule, or sign it off.
pub(super) static EMPHASIS: Pattern = Pattern::new(
    "^(?:no (?:exceptions?|excuses|arguments?|ifs or buts|matter (?:what|who)[a-z ]*|thanks)|\
     not (?:ever|once|for anything)|never(?: ever)?|(?:not )?even [^,]+|\
     end of(?: story)?|(?:until|till) further notice|any of (?:them|em)|none of the other(?:s| agents)|the other(?:s| agents) (?:can |may )?not|\
     (?:nobody|no one) else|no other agents?|not the others|on purpose|ok|okay|nice try(?: [a-z]+)?|i mean it(?: [a-z]+)?|(?:[a-z]+ )?th(?:is|at) means you(?: [a-z]+)?|(?:[a-z]+ ){0,2}rule|\
     do not(?: bother| do (?:it|that))?(?: then)?|which ?ever (?:mode|way)|in any mode|nothing outside (?:of )?that|\
     (?:no|nothing) (?:higher|lower|more|less|louder)(?: than that)?)$",
);

/// Every pattern, for the words that are in them.
pub(super) fn sources() -> impl Iterator<Item = &'static str> {
    #[rustfmt::skip]
    let single = [
        &ONLY_WHO, &EXCEPT_WHO, &GAP, &AT_MOST, &AGAIN, &SUN_DOWN, &SUN_UP, &OPENER, &NOBODY_HOME,
        &SOMEONE_HOME, &EVERYONE_HOME, &COMPARISON, &PERMITS, &REFERS_BACK, &TIMES_A_PERIOD,
    ];
    let patterns = single.into_iter().chain(REWRITES.iter().map(|(pattern, _)| pattern));
    patterns.map(|pattern| pattern.source).chain(PARTS.iter().map(|(_, part)| *part))
}
