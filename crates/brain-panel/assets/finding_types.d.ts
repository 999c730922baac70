// The shapes of the JSON that src/api/findings.rs sends.

import type { Restored } from "./types.js";

export interface Plan {
  made: string;
  /** The steps as they were asked for. */
  wishes: unknown[];
  steps: {
    text: string;
    headline?: string | null;
    diff?: string | null;
    replay?: { text: string } | null;
  }[];
  not_offered: string[];
  remark: string | null;
}

export interface Look {
  days: 1 | 7 | 30;
  due: string;
  found: "holds" | "back" | "could_not_check" | null;
}

export interface Applied {
  plan: Plan;
  at: string;
  outcome: "running" | "done" | "failed" | "undone";
  trouble: string | null;
  calls: string[];
  before: Record<string, { attributes?: { friendly_name?: string } } | undefined>;
  restored: Restored[];
  looks: Look[];
}

export type Remedy = { label: string } & (
  | { remedy: "revoke_token"; id: number; name: string }
  | { remedy: "see_activity" | "resume"; agent: string }
  | { remedy: "see_reach" | "protect"; entity_id: string }
  | { remedy: "open_settings"; section: string }
  | { remedy: "open_terminal" | "run_doctor" }
  | { remedy: "confirm_link" | "call_coincidence"; surprise: number }
);

export interface Finding {
  id: number;
  kind: string;
  title: string;
  detail: string;
  technical: string;
  first_seen: string;
  last_seen: string;
  count: number;
  status: "open" | "fixed" | "ended";
  /** Only a house check's finding has these. */
  about: {
    is_owners?: boolean;
    wishes?: unknown[];
    notes?: { subject: string; cause: string | null };
  } | null;
  fix: { plan?: Plan | null; applied?: Applied | null } | null;
  remedies: Remedy[];
  is_busy: boolean;
}

export interface FindingList {
  /** Gravest first. */
  findings: Finding[];
  checked: string | null;
  max_steps: number;
}

/** Findings of one kind that are shown together. */
export interface Group {
  key: string;
  kind: string;
  cause: string | null;
  members: Finding[];
}
