//! The words that rules are made of. Phrases are separated by `|`.

use super::tokens::{Compare, Sort, Word};
use crate::rules::verbs::Verb;

const ABOVE: Compare = Compare { above: true, included: false };
const BELOW: Compare = Compare { above: false, included: false };
const AT_OR_ABOVE: Compare = Compare { above: true, included: true };
const AT_OR_BELOW: Compare = Compare { above: false, included: true };

#[rustfmt::skip]
pub(super) const VOCABULARY: &[(&str, Word)] = &[
    ("never|not|no|never ever|not ever|nobody|no one|noone|under no circumstances|on no account|\
      at no time|at no point|avoid|refrain from|forbidden|prohibited|banned|ban|forbid|block|\
      disallow|refuse to|is a no|is a no no|not on any account|not under any circumstances|\
      no go|none|none of|is out|not a chance|are a no|no way|nope|refuse|refused|blocked|denied", Word::Not),
    ("off limits|hands off|out of bounds", Word::HandsOff),
    ("ask|ask me|ask first|ask me first|check with me first|ask us|check with me|check with us|\
      check in with me|check first|check|confirm|confirm with me|double check with me|run it by me|\
      run it past me|clear it with me|consult me|prompt me|be asked|asked|asks|asking|asking me|\
      checking|checking with me|checking with us|confirming|confirming with me|my ok|my okay|\
      my approval|approval|my permission|permission|my say so|my go ahead|my confirmation|\
      confirmation|my sign off|a yes from me|an ok from me|my yes|my consent|approved|\
      approved by me|confirmed|i approve|i say so|i say yes|i agree|i confirm|i ok it|i approve it|\
      let me approve|i want to approve|i must approve|i need to approve|i have to approve|asked me|\
      checked with me|ok it with me|by me first|past me first|asks me|asking us|checks with me|\
      check with one of us|checking first|confirm with us|double check|needs confirming|approving|for approval|\
      approve|we approve|we say so|we agree|i have said so|i have said yes|asked us|consent", Word::Ask),
    ("without|unless", Word::Without),
    ("only if|only when|only after|only once|only with", Word::OnlyIf),
    ("only", Word::Only),
    ("can|may|allow|allowed|permit|permitted|ok|okay|fine|whenever you like|any time you like|\
      whenever you want|any time you want", Word::May),
    ("keep|keeps|kept|stay|stays|staying|remain|remains|leave|left|hold|maintain", Word::Keep),
    ("must|should|shall|has to|have to|needs to|need to|always|make sure|ensure|ought to|is to|\
      are to", Word::Must),
    ("except|except for|apart from|other than|but|excluding|besides", Word::Except),
    ("outside|outside of|outside the hours of|outside the range", Word::Outside),

    ("turn|turns|turning|turned|switching|switched|put|puts|putting|flip|flick|power|powered|\
      powering|go|goes|going|come|comes|coming|get|gets|getting|make|have|having|bring|take|\
      taken|send|sends|sending|sent|makes|making|made|switches it|kick|kicks|kicked|flipped|flicked|\
      tick|ticked|pop|stick", Word::Turn),
    ("set|sets|setting", Word::Set),
    ("switch", Word::NounOrVerb(Sort::Switch, None)),
    ("lock", Word::NounOrVerb(Sort::Lock, Some(Verb::Lock))),
    ("toggle", Word::NounOrVerb(Sort::Helper, Some(Verb::Change))),
    ("on|back on", Word::On),
    ("up|raise|raises|raised|raising|increase|increased|increasing|crank|cranked|cranking|push|\
      pushed|pushing|bump|boost|rise|climb|brighten|lift|roll up|pull up", Word::Toward(true)),
    ("down|lower|lowers|lowered|lowering|reduce|reduced|reducing|decrease|drop|drops|dropped|\
      dropping|fall|falls|dim|dims|dimmed|dimming|dip|roll down|pull down", Word::Toward(false)),
    ("start|starts|started|starting|run|runs|running|use|used|using|activate|activated|activating|\
      enable|enabled|enabling|boil|boiled|boiling|fire up|firing up|fired up|power up|powering up|powered up|spin|trigger|triggered|\
      triggering|uses|go out|goes out|sent out|send out|start a clean|starting a clean|going out|activates|enables", Word::Verb(Verb::On)),
    ("off|back off|shut off|shutting off|shut down|shutting down|cut off|cut|cutting|kill|killing|\
      stop|stopped|stopping|deactivate|deactivated|deactivating|disable|disabled|disabling|unplug|\
      unplugged|power down|powered down|lose power|shuts off|stops|disables|cuts", Word::Verb(Verb::Off)),
    ("open|opens|opened|opening|open up|open it back up|opening it back up", Word::Verb(Verb::Open)),
    ("close|closes|closed|closing|shut|shuts|shutting|drawn", Word::Verb(Verb::Close)),
    ("unlock|unlocks|unlocked|unlocking", Word::Verb(Verb::Unlock)),
    ("locked|locking|lock up|locking up|locked up", Word::Verb(Verb::Lock)),
    ("arm|arms|armed|arming", Word::Verb(Verb::Arm)),
    ("disarm|disarms|disarmed|disarming|unset|unsetting", Word::Verb(Verb::Disarm)),
    ("play|plays|played|playing", Word::Verb(Verb::Play)),
    ("pause|paused|pausing", Word::Verb(Verb::Pause)),
    ("mute|muted|muting", Word::Verb(Verb::Mute)),
    ("unmute|unmuted|unmuting", Word::Verb(Verb::Unmute)),
    ("press|pressed|pressing|ring|rung|ringing|sound|sounding", Word::Verb(Verb::Press)),
    ("touch|touches|touched|touching|change|changes|changed|changing|adjust|adjusts|adjusted|\
      adjusting|adjustment|adjustments|alter|altered|altering|move|moves|moved|moving|operate|\
      operated|operating|control|controlling|mess with|messing with|mess about with|\
      mess around with|fiddle with|fiddling with|tamper with|meddle with|interfere with|doing|\
      controls|controlled|edit|edits|edited|editing|modify|modified|toggled|toggling|\
      mess|messes with|messed with|fiddled with|tampered with|play with|playing with|\
      do anything to|do anything with|doing anything to|\
      doing anything with", Word::Verb(Verb::Change)),
    ("arm away|arming away", Word::Verb(Verb::ArmAway)),
    ("arm home|arming home", Word::Verb(Verb::ArmHome)),
    ("arm night|arming night", Word::Verb(Verb::ArmNight)),
    ("heat mode", Word::Verb(Verb::Heat)),
    ("cool mode", Word::Verb(Verb::Cool)),
    ("look|looks|looking|looked|look through|looking through|looks through|looked through|look on|\
      see|sees|seeing|view|views|viewing|viewed|watch|watches|watching|watched|peek|peeks|peeking|\
      spy|spying|spy on|snoop|snooping|snapshot|snapshots|picture|pictures|photo|photos|footage|\
      access|accessed|accessing", Word::Verb(Verb::Look)),
    ("notify|notifies|notified|notifying|notification|notifications|push notification|\
      push notifications|ping|pings|pinged|pinging|message|messages|messaged|messaging|text|texts|\
      texting|buzz|buzzing|alerts|phone alerts", Word::Verb(Verb::Notify)),
    ("announce|announces|announced|announcing|announcement|announcements|spoken announcement|\
      spoken announcements|voice announcement|voice announcements|speak|speaks|speaking|talk|talks|\
      talking|talk over|talking over|talk through|talking through|tts|text to speech|broadcast|\
      broadcasts|spoken|spoken messages|say anything", Word::Verb(Verb::Announce)),
    ("delete|deletes|deleted|deleting|deletion|deletions|remove|removes|removed|removing|erase|\
      erased|erasing|get rid of|getting rid of|wipe|wiped|binning|binned|throw away|thrown away", Word::Verb(Verb::Delete)),
    ("restart|restarts|restarted|restarting|reboot|reboots|rebooted|rebooting", Word::Verb(Verb::Restart)),
    ("alone|as it is|as they are", Word::Alone),

    ("above|over|higher than|more than|greater than|hotter than|warmer than|louder than|\
      brighter than|faster than|further than|wider than|exceed|exceeds|exceeding|in excess of|\
      north of", Word::Compare(ABOVE)),
    ("below|under|lower than|less than|colder than|cooler than|quieter than|dimmer than|\
      slower than|darker than|beneath", Word::Compare(BELOW)),
    ("at or above|at or over", Word::Compare(AT_OR_ABOVE)),
    ("at or below|at or under", Word::Compare(AT_OR_BELOW)),
    ("or more|or above|or higher|or over|or warmer|or hotter|or louder|or brighter|or faster|\
      and above|and up|and over", Word::CompareAfter(AT_OR_ABOVE)),
    ("or less|or below|or lower|or under|or cooler|or colder|or quieter|or dimmer|or slower|\
      and below|and under", Word::CompareAfter(AT_OR_BELOW)),
    ("past|beyond", Word::Past),
    ("max|maximum|at most|at the most|cap|capped|limit|limited|upper limit|ceiling of|tops|\
      tops out|maxes out|max out|top out|restrict|restricted|highest", Word::Most),
    ("min|minimum|at least|at the least|lower limit|floor of|lowest", Word::Least),
    ("between", Word::Between),
    ("from|starting at|starting from", Word::From),
    ("to|through|thru|-", Word::To),
    ("until|till|til|up until|up till", Word::Until),
    ("after|later than|once it is past|once it is after|once it is gone|gone", Word::After),
    ("before|earlier than|prior to|if you want to|if you need to|if you are going to|\
      if you are about to|if you plan to|if you have to|if you would like to|if you intend to|\
      when you want to|whenever you want to|whenever you|every time you|each time you|any time you|\
      if you", Word::Before),
    ("onwards|onward", Word::Onwards),
    ("in the morning|the next morning|next morning|morning|mornings", Word::PartOfDay(Some(false))),
    ("in the evening|in the evenings|in the afternoon|evening|evenings|afternoon|\
      afternoons", Word::PartOfDay(Some(true))),
    ("at night|night|nights|overnight|during the night|in the night", Word::PartOfDay(None)),

    ("light|lights|lamp|lamps|lighting|bulb|bulbs", Word::Sort(Sort::Light)),
    ("heating|heat|heated|thermostat|thermostats|central heating|furnace|boiler|hvac|climate|\
      radiator|radiators|air conditioning|air conditioner|aircon|aircons|air con|ac|a c|\
      cooling", Word::Sort(Sort::Climate)),
    ("hot water|water heater", Word::Sort(Sort::WaterHeater)),
    ("fan|fans", Word::Sort(Sort::Fan)),
    ("blind|blinds|shade|shades|curtain|curtains|shutter|shutters|awning|awnings|drapes|\
      window shade|window shades|window blind|window blinds", Word::Sort(Sort::Blind)),
    ("garage doors|garage door", Word::Sort(Sort::Garage)),
    ("gate|gates", Word::Sort(Sort::Gate)),
    ("door|doors", Word::Sort(Sort::Door)),
    ("locks|deadbolt", Word::Sort(Sort::Lock)),
    ("alarm|alarms|burglar alarm|house alarm|security system|alarm system|security alarm|\
      alarm panel|home alarm", Word::Sort(Sort::Alarm)),
    ("speaker|speakers|music|media player|media players|stereo|audio|\
      media", Word::Sort(Sort::Media)),
    ("switches|plug|plugs|socket|sockets|outlet|outlets|smart plug", Word::Sort(Sort::Switch)),
    ("valve|valves|stopcock|water supply|mains water|main water|water mains|\
      shutoff valve", Word::Sort(Sort::Valve)),
    ("camera|cameras|cam|cams|security camera|security cameras", Word::Sort(Sort::Camera)),
    ("vacuum|vacuums|robot vacuum|hoover", Word::Sort(Sort::Vacuum)),
    ("humidifier|dehumidifier", Word::Sort(Sort::Humidifier)),
    ("watering system", Word::Sort(Sort::Sprinkler)),
    ("siren|sirens", Word::Sort(Sort::Siren)),
    ("phone|phones|mobile|mobiles|cell|cell phone", Word::Sort(Sort::Phone)),
    ("automation|automations", Word::Sort(Sort::Automation)),
    ("script|scripts", Word::Sort(Sort::Script)),
    ("scene|scenes", Word::Sort(Sort::Scene)),
    ("helper|helpers|dropdown", Word::Sort(Sort::Helper)),
    ("dashboard|dashboards", Word::Sort(Sort::Deletable("dashboard"))),
    ("backup|backups", Word::Sort(Sort::Deletable("backup"))),
    ("integration|integrations", Word::Sort(Sort::Deletable("integration"))),
    ("blueprint|blueprints", Word::Sort(Sort::Deletable("blueprint"))),
    ("temperature|temp|setpoint|set point|target temperature|\
      temperatures", Word::Value(Sort::Climate)),
    ("brightness", Word::Value(Sort::Light)),
    ("volume", Word::Value(Sort::Media)),
    ("speed", Word::Value(Sort::Fan)),
    ("anything|everything|any device|any devices|devices|all devices|things|stuff", Word::Anything),
    ("nothing", Word::Nothing),

    ("and|or|nor|&|/|neither|either|as well as", Word::And),
    (",", Word::Comma),
    ("the|a|an|any|all|my|our|every|each|those|these|that|both", Word::The),
    ("please|pls|plz|thanks|thank you|do|does|did|is|are|am|be|being|been|you|your|i|we|me|us|it|\
      its|them|they|will|would|could|let|letting|want|wants|like|rather|prefer|ever|first|at|in|of|\
      for|with|during|just|kindly|need|needs|require|requires|required|at all|at all times|\
      at any time|any time|anytime|under any circumstances|for any reason|no matter what|\
      whatever happens|all day|every day|daily|any day|the hours of|hours of|level|position|house|\
      in the house|anywhere|beforehand|in advance|also|then|strictly|absolutely|definitely|period|\
      full stop|seriously|there|there is|try|the power|supposed|meant|cheers|ta|really|by you|\
      whatever you do|yourself|by yourself|on your own|automatically|from now on|remember|rule|hey|\
      ever again|at any point|for me|mind|would you mind|sure|permanently|round the clock|\
      around the clock|24 / 7|whole|entire|any more|anymore|under any circumstance", Word::Filler),
];

/// Words that are passed over like [`Word::Filler`], unless they are in a name in this house.
pub(super) const WEAK_FILLERS: &str = "has|was|were|by|about|still|again|actually|obviously|of course|\
    though|honestly|wish|myself|ourselves|back up|yall|regardless|dare|yours|somewhere|altogether|completely|entirely|simply|basically|literally|now|until further notice|from here on|ever ever|\
    anyone|anybody|someone|somebody|something|agent|agents|ai|the ai|assistant|assistants|bot|bots|\
    brain|home assistant|ha|hass|the system|the server|request|requests|command|commands|tries|trying|\
    wanting|going to|able|her|his|their|ones|of any kind|of any sort|whatsoever|under any condition|\
    anywhere in the house|out loud|aloud|directly|remotely|lol|\
    thx|thankyou|mate|folks|guys|everyone|onto|into|at once|either of us";
