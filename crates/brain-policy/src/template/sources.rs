//! What a value was worked out from, and which way a change may have moved it.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sources {
    /// The trigger that fired.
    pub(crate) trigger: bool,
    /// A variable that the caller gave.
    pub(crate) given: bool,
    /// The changed entity, read just now.
    pub(crate) read: bool,
    /// The changed entity, by way of a variable.
    pub(crate) remembered: bool,
    /// The change may have made it true, or made a list longer.
    pub(crate) raised: bool,
    /// The change may have made it false, or made a list shorter.
    pub(crate) lowered: bool,
    /// The read of the changed entity is one that brAIn has seen, and not only failed to rule out.
    pub(crate) seen: bool,
}

impl Sources {
    pub(crate) const NONE: Self = Self {
        trigger: false,
        given: false,
        read: false,
        remembered: false,
        raised: false,
        lowered: false,
        seen: false,
    };
    pub(crate) const TRIGGER: Self = Self { trigger: true, ..Self::NONE };
    pub(crate) const GIVEN: Self = Self { given: true, ..Self::NONE };
    pub(crate) const GUESS: Self = Self { read: true, raised: true, lowered: true, ..Self::NONE };
    pub(crate) const CHANGE: Self = Self { seen: true, ..Self::GUESS };

    /// Whether the change has a say in the value.
    pub(crate) fn is_influenced(self) -> bool {
        self.read || self.remembered
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.trigger |= other.trigger;
        self.given |= other.given;
        self.read |= other.read;
        self.remembered |= other.remembered;
        self.raised |= other.raised;
        self.lowered |= other.lowered;
        self.seen |= other.seen;
    }

    /// For a value that may have moved either way.
    pub(crate) fn undirected(self) -> Self {
        Self { raised: self.is_influenced(), lowered: self.is_influenced(), ..self }
    }

    /// For the opposite of the value.
    pub(crate) fn negated(self) -> Self {
        Self { raised: self.lowered, lowered: self.raised, ..self }
    }

    /// What is true now was not lowered, and what is false now was not raised.
    pub(crate) fn given(self, truth: Option<bool>) -> Self {
        let raised = self.raised && truth != Some(false);
        Self { raised, lowered: self.lowered && truth != Some(true), ..self }
    }

    /// For a value that is the same with and without the change.
    pub(crate) fn uninfluenced(self) -> Self {
        Self { trigger: self.trigger, given: self.given, ..Self::NONE }
    }

    /// For the value when it is taken from a variable.
    pub(crate) fn recalled(self) -> Self {
        Self { read: false, remembered: self.is_influenced(), ..self }
    }
}
