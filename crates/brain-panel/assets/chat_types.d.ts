// The shapes of the JSON that the chat's handlers in src/api send.

import type { Card, Markdown } from "./types.js";

export interface ConversationSummary {
  id: number;
  title: string;
  channel: string;
  at: string;
  answering: boolean;
  /** Where a search found its words, if not in the title. */
  excerpt?: string | null;
}

export interface FoundConversations {
  conversations: ConversationSummary[];
  has_older: boolean;
}

/** A transcript from an earlier release has only `what`, `targets` and `refused`. */
export interface ToolEvent {
  event: "tool";
  what: string;
  targets: string[];
  /** What the agent was told. */
  refused: string | null;
  headline?: string | null;
  why?: string | null;
  call?: string | null;
  card?: number | null;
}

export interface ToolEnding {
  event: "tool_ended";
  call: string;
  outcome: "done" | "failed" | "nothing" | "refused" | "held" | "sent" | "unknown";
  detail: string | null;
}

export type ChatEvent =
  | { event: "said"; text: string }
  | { event: "began"; confinement: string }
  | { event: "text"; text: Markdown[] }
  | ToolEvent
  | ToolEnding
  | { event: "trouble"; text: string | null }
  | { event: "card"; id: number; card: Card | null }
  | { event: "offer"; finding: number; title: string; steps: unknown[] }
  | { event: "proposal"; finding: number; title: string }
  | { event: "note"; text: string; headline?: string | null }
  | { event: "ended"; error: string | null; needs_sign_in?: boolean };

export interface Transcript {
  /** Null if the conversation is gone. */
  channel: string | null;
  title: string | null;
  events: ChatEvent[];
  answering: boolean;
}

/** How a tool that was let through stands. `lost` is one whose end was never recorded. */
export interface Result {
  outcome: ToolEnding["outcome"] | "running" | "lost";
  detail: string | null;
}

/** An event to draw. A tool, and the card that let one through, also have its result. */
export interface Row {
  event: ChatEvent;
  result?: Result;
}

export interface ClaudeAccount {
  credential: "none" | "key" | "account";
  /** The link of a sign-in that waits for its code. */
  link: string | null;
}
