//! Finding which chunks of three lists are versions of each other, and their order in a merge.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::chunks::{identity_of, is_item, is_trivia};
use super::{Merged, Syntax};

const DIFF_TIME: Duration = Duration::from_secs(2);
/// The most pairs of changed chunks whose words are compared.
const MAX_COMPARISONS: usize = 40_000;
/// Of the words in two items, how many in a hundred they must share to be versions of each other.
const MIN_LIKENESS: usize = 60;

/// One chunk as the base, we and they have it.
pub(super) type Slot<'a> = [Option<&'a str>; 3];

/// What a chunk is known by in all three lists.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Name {
    /// The chunk at this place in the base.
    Old(usize),
    /// A new chunk of YAML, by its identity or its text, and how many such came before it.
    New(String, usize),
    /// Any other new chunk, by the old one that it follows, all that is new there, and its place in
    /// that. So a line such as `}` is the same on both sides only if all around it is.
    InRun(Option<usize>, u64, usize),
}

/// Every chunk of the two sides, in the order of their merge.
pub(super) fn arrange<'a>(lists: &[Vec<&'a str>; 3], syntax: Syntax) -> Merged<Vec<Slot<'a>>> {
    let [base, ours, theirs] = lists;
    let [our_side, their_side] = [ours, theirs].map(|side| with_origins(base, side, syntax));
    let our_names = names_of(&our_side, &their_side, syntax);
    let their_names = names_of(&their_side, &our_side, syntax);
    let our_chunks: HashMap<_, _> = our_names.iter().zip(ours.iter().copied()).collect();
    let their_chunks: HashMap<_, _> = their_names.iter().zip(theirs.iter().copied()).collect();
    let shared_order = |names: &[Name]| -> Vec<usize> {
        let shared = names.iter().filter(|it| our_chunks.contains_key(it));
        let shared = shared.filter(|it| their_chunks.contains_key(it));
        shared
            .filter_map(|it| if let Name::Old(place) = it { Some(*place) } else { None })
            .collect()
    };
    let [our_order, their_order] = [&our_names, &their_names].map(|names| shared_order(names));
    let we_moved = !our_order.is_sorted();
    let has_conflict = we_moved && !their_order.is_sorted() && our_order != their_order;
    let names = if we_moved {
        interleave(&our_names, &their_names)
    } else {
        interleave(&their_names, &our_names)
    };
    let slot = |name: &Name| {
        let old = if let Name::Old(place) = name { base.get(*place).copied() } else { None };
        [old, our_chunks.get(name).copied(), their_chunks.get(name).copied()]
    };
    Merged { value: names.into_iter().map(slot).collect(), has_conflict }
}

/// `leader`, with each name that only `follower` has after the one that it follows there.
fn interleave<'a>(leader: &'a [Name], follower: &'a [Name]) -> Vec<&'a Name> {
    let in_leader: HashSet<_> = leader.iter().collect();
    let mut following = HashMap::<_, Vec<_>>::new();
    let mut last_shared = None;
    for name in follower {
        if in_leader.contains(name) {
            last_shared = Some(name);
        } else {
            following.entry(last_shared).or_default().push(name);
        }
    }
    let mut all = following.remove(&None).unwrap_or_default();
    for name in leader {
        all.push(name);
        all.extend(following.remove(&Some(name)).unwrap_or_default());
    }
    all
}

/// A chunk of one side, after its place in the base unless it is new.
type Traced<'a> = (Option<usize>, &'a str);

fn with_origins<'a>(base: &[&'a str], side: &[&'a str], syntax: Syntax) -> Vec<Traced<'a>> {
    let origins = Pairing::new(base, side, syntax).origins();
    side.iter().enumerate().map(|(at, chunk)| (origins.get(&at).copied(), *chunk)).collect()
}

/// Each old chunk alone and each stretch of new ones, after the old chunk that comes before it.
fn runs_of<'a, 'b>(
    side: &'b [Traced<'a>],
) -> impl Iterator<Item = (Option<usize>, &'b [Traced<'a>])> {
    let runs = side.chunk_by(|(one, _), (next, _)| one.is_none() && next.is_none());
    runs.scan(None, |last_old, run| {
        let origin = run.first().and_then(|(origin, _)| *origin);
        Some((std::mem::replace(last_old, origin), run))
    })
}

fn names_of(side: &[Traced<'_>], other: &[Traced<'_>], syntax: Syntax) -> Vec<Name> {
    let is_new = |run: &[Traced<'_>]| run.iter().all(|(origin, _)| origin.is_none());
    let other_runs: HashMap<_, _> = runs_of(other).filter(|(_, run)| is_new(run)).collect();
    let mut names = Vec::new();
    let mut counts = HashMap::<String, usize>::new();
    for (last_old, run) in runs_of(side) {
        // One side may have been read from the other while that was still being added to. Then
        // its run is the start of the other's, and must not come twice.
        let whole = other_runs.get(&last_old).filter(|longer| longer.starts_with(run));
        let run_hash =
            BuildHasherDefault::<DefaultHasher>::default().hash_one(whole.unwrap_or(&run));
        for (place, (origin, chunk)) in run.iter().enumerate() {
            names.push(match origin {
                Some(origin) => Name::Old(*origin),
                None if syntax == Syntax::Yaml && !is_trivia(chunk) => {
                    let label = identity_of(chunk, syntax).unwrap_or_else(|| chunk.to_string());
                    let count = counts.entry(label.clone()).or_default();
                    *count += 1;
                    Name::New(label, *count)
                }
                None => Name::InRun(last_old, run_hash, place),
            });
        }
    }
    names
}

/// A chunk, with its identity if no other in its list has the same.
struct Chunk<'a> {
    text: &'a str,
    identity: Option<String>,
}

impl Chunk<'_> {
    fn label(&self) -> &str {
        self.identity.as_deref().unwrap_or(self.text)
    }

    fn words(&self) -> BTreeSet<&str> {
        let words = self.text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| !word.is_empty()).collect()
    }

    fn could_become(&self, other: &Self) -> bool {
        is_trivia(self.text) == is_trivia(other.text)
            && (self.identity.is_none() || other.identity.is_none())
    }
}

fn chunks_of<'a>(texts: &[&'a str], syntax: Syntax) -> Vec<Chunk<'a>> {
    let identities: Vec<_> = texts.iter().map(|text| identity_of(text, syntax)).collect();
    let mut counts = HashMap::<_, usize>::new();
    for identity in &identities {
        *counts.entry(identity).or_default() += 1;
    }
    let chunks = texts.iter().zip(&identities).map(|(text, identity)| Chunk {
        text,
        identity: identity.clone().filter(|_| counts.get(identity) == Some(&1)),
    });
    chunks.collect()
}

/// Pairs the chunks of one side with those of the base, the surest pairs first.
struct Pairing<'a> {
    base: Vec<Chunk<'a>>,
    side: Vec<Chunk<'a>>,
    syntax: Syntax,
    /// From a place in the side to a place in the base.
    origins: HashMap<usize, usize>,
    taken: HashSet<usize>,
}

impl<'a> Pairing<'a> {
    fn new(base: &[&'a str], side: &[&'a str], syntax: Syntax) -> Self {
        let [base, side] = [base, side].map(|texts| chunks_of(texts, syntax));
        Self { base, side, syntax, origins: HashMap::new(), taken: HashSet::new() }
    }

    fn origins(mut self) -> HashMap<usize, usize> {
        self.pair_all(self.by_identity());
        let [base, side] =
            [&self.base, &self.side].map(|list| list.iter().map(Chunk::label).collect::<Vec<_>>());
        let deadline = Some(Instant::now() + DIFF_TIME);
        let spans = capture_diff_slices_deadline(Algorithm::Myers, &base, &side, deadline);
        let spans: Vec<_> = spans.iter().map(|span| span.as_tag_tuple()).collect();
        for (_, old, new) in spans.iter().filter(|(tag, ..)| *tag == DiffTag::Equal) {
            self.pair_all(old.clone().zip(new.clone()).collect());
        }
        if self.syntax == Syntax::Yaml {
            self.pair_all(self.by_likeness());
        }
        for (_, old, new) in spans.into_iter().filter(|(tag, ..)| *tag == DiffTag::Replace) {
            self.pair_all(self.by_place(old, new));
        }
        self.origins
    }

    fn pair_all(&mut self, pairs: Vec<(usize, usize)>) {
        for (old, new) in pairs {
            if !self.origins.contains_key(&new) && self.taken.insert(old) {
                self.origins.insert(new, old);
            }
        }
    }

    fn unpaired(&self, old: Range<usize>, new: Range<usize>) -> [Vec<(usize, &Chunk<'a>)>; 2] {
        let old = old.filter(|at| !self.taken.contains(at));
        let new = new.filter(|at| !self.origins.contains_key(at));
        [
            old.filter_map(|at| Some((at, self.base.get(at)?))).collect(),
            new.filter_map(|at| Some((at, self.side.get(at)?))).collect(),
        ]
    }

    fn by_identity(&self) -> Vec<(usize, usize)> {
        let base = self.base.iter().enumerate();
        let places: HashMap<_, _> =
            base.filter_map(|(at, chunk)| Some((chunk.identity.as_ref()?, at))).collect();
        let side = self.side.iter().enumerate();
        side.filter_map(|(at, chunk)| Some((*places.get(chunk.identity.as_ref()?)?, at))).collect()
    }

    /// Items that have moved or changed, the most alike first.
    fn by_likeness(&self) -> Vec<(usize, usize)> {
        let [old, new] = self.unpaired(0..self.base.len(), 0..self.side.len()).map(|chunks| {
            let items = chunks.into_iter().filter(|(_, chunk)| is_item(chunk.text));
            items.map(|(at, chunk)| (at, chunk, chunk.words())).collect::<Vec<_>>()
        });
        if old.len() * new.len() > MAX_COMPARISONS {
            return Vec::new();
        }
        let mut pairs = Vec::new();
        for (old_at, old_chunk, old_words) in &old {
            for (new_at, new_chunk, new_words) in &new {
                let shared = old_words.intersection(new_words).count();
                let likeness = shared * 100 / (old_words.len() + new_words.len() - shared).max(1);
                if likeness >= MIN_LIKENESS && old_chunk.could_become(new_chunk) {
                    pairs.push((std::cmp::Reverse(likeness), *old_at, *new_at));
                }
            }
        }
        pairs.sort();
        pairs.into_iter().map(|(_, old, new)| (old, new)).collect()
    }

    /// What stands where other chunks stood counts as their new version.
    fn by_place(&self, old: Range<usize>, new: Range<usize>) -> Vec<(usize, usize)> {
        let [old, new] = self.unpaired(old, new);
        let mut rest = new.as_slice();
        let mut pairs = Vec::new();
        for (old_at, chunk) in old {
            let Some(skipped) = rest.iter().position(|(_, new)| chunk.could_become(new)) else {
                continue;
            };
            if let Some([(new_at, _), later @ ..]) = rest.get(skipped..) {
                pairs.push((old_at, *new_at));
                rest = later;
            }
        }
        pairs
    }
}
