// The types that the page's modules share. The first few are the page's own, and the rest are the
// shapes of the JSON that the handlers in src/api send.

export type Content = Node | string | number | boolean | null | undefined | readonly Content[];
export type Attributes = {
  [name: string]: string | number | boolean | null | undefined | ((event: never) => unknown);
};
type Tag<Name> = Name extends keyof HTMLElementTagNameMap
  ? HTMLElementTagNameMap[Name]
  : HTMLElement;
export type ElementFor<Spec> = Spec extends `${infer Name}.${string}` ? Tag<Name> : Tag<Spec>;
export type Region<Data> = HTMLElement & { show(data: Data): void };

export type Verdict = "allow" | "ask" | "deny";
export type Tone = Verdict | "info" | "plain";
/** "house" is like "settings", but comes only when something has changed, not with each heartbeat. */
export type Topic = "chats" | "settings" | "house" | "activity" | "findings" | "connection";

/** One page of the panel. Each of `on` is called at first, and when its topic has news. */
export interface View {
  element: HTMLElement;
  focus?: HTMLElement | null;
  on: { [topic in Topic]?: (() => unknown) | null };
}

/** One card of Settings. */
export interface Section {
  id: string;
  title: string;
  lead?: string;
  parts: Content;
  update(now: SettingsPage): unknown;
}

export interface Shared {
  chats: ChatList;
  settings: SettingsPage;
  names: Names;
  findings: FindingSummary | null;
  /** The daemon's clock less this device's, in milliseconds. */
  skew: number;
  /** Why the daemon can't be heard. */
  trouble: string | null;
}

/** Text, or a tag with its one attribute and its children. */
export type Markdown = string | [string, string | null, Markdown[]];
/** Entities' names, by id. */
export type Names = Record<string, string>;

export interface EntitySummary {
  id: string;
  name: string | null;
  room: string | null;
}

export interface Effect {
  entity_id: string;
  service: string;
  certainty: string;
  via: string[];
}

export interface UnknownStep {
  step: string;
  reason: string;
  via: string[];
  trusted?: boolean;
}

export interface Reach {
  reach: Effect[];
  unknown: UnknownStep[];
}

/** One line of one of the settings' lists of what is trusted. */
export interface Trust {
  setting: "trusted_services" | "trusted_entities" | "trusted_automations";
  line: string;
}

export interface Asked extends Reach {
  at: string;
  agent: string;
  channel: string;
  headline: string;
  why: string;
  what: string;
  targets: string[];
  step: string;
  trust?: Trust | null;
  /** Text, if it was too long to be kept whole. */
  request: RequestShown | string | null;
}

export interface RequestShown {
  http?: { body: unknown };
  ws?: Record<string, unknown>;
  /** What one of Claude Code's tools is given. */
  input?: unknown;
  shell?: string;
  in?: string;
  diff?: string;
  secret?: string;
  why?: string;
  sign_in?: { number: string };
}

export interface Card extends Asked {
  id: number;
  status: "waiting" | "allowed" | "denied" | "expired" | "withdrawn";
  guarded: boolean;
  expires: string;
  answered_by: string | null;
  always_allow: string | null;
  timed_grant?: string;
  follow_ups?: string;
  results?: string[];
}

export interface ChatList {
  conversations: { id: number; title: string; channel: string; at: string; answering: boolean }[];
  has_older: boolean;
  waiting: { id: number; agent: string; conversation: number | null }[];
  now: string;
}

export interface Standing {
  is_demo: boolean;
  is_addon: boolean;
  house_trouble: string | null;
  settings_trouble: string | null;
  paused_by: string | null;
  paused_agents: string[];
  switch: boolean;
  switch_overruled: boolean;
  stale_terminals: string[];
  stale_chats: number[];
  has_integration: boolean;
  looks_used: number | null;
  gateway: string | null;
}

export interface TokenLimits {
  only: string[];
  areas: string[];
  rate?: string | null;
}

export interface Token extends TokenLimits {
  id: number;
  name: string;
  mode: "read" | "ask" | "act" | "integration";
  expires: string | null;
  last_used: string | null;
}

export interface Schedule {
  run: string;
  enabled: boolean;
  day: string;
  at: string;
  phone: boolean;
  prompt?: string | null;
}

export interface ScheduleSummary {
  title: string;
  usual_prompt: string | null;
  set: Schedule;
}

export interface RuleReading {
  text: string;
  sentence?: string;
  understood: boolean;
  meaning?: string;
  problem?: string;
  wording?: string;
  automation?: string;
  notes?: string[];
  entities: string[];
  depends_on?: string[];
}

export interface HouseSummary {
  /** For each line of the protected, secure-only and private lists, the entities that it covers. */
  lines: Record<string, string[]>;
  protected: string[];
  /** The locks, alarms and garage doors that are not protected. */
  doors: string[];
  suggested_private: string[];
  tripwires: string[];
  rules: RuleReading[];
  /** Each has the line of the settings that ticks it, if one does. */
  cameras: (EntitySummary & { line: string | null })[];
  phones: string[];
  rooms: Names;
}

export interface Judge {
  backend: "claude" | "anthropic" | "openai" | "none";
  url: string | null;
  model: string | null;
}

export interface SettingsPage {
  standing: Standing;
  /** Null while Home Assistant is not available. */
  house: HouseSummary | null;
  tokens: Token[];
  welcomed: boolean | null;
  protected: string[];
  saved_protected: string[] | null;
  secure_only: string[];
  private: string[];
  trusted: Trust[];
  rules: string[];
  precise_targets: boolean;
  notify_service: string | null;
  cameras: string[];
  looks_a_day: number;
  schedules: ScheduleSummary[];
  judge: Judge;
  judge_has_key: boolean;
}

export interface SettingsChange {
  switch?: boolean;
  precise_targets?: boolean | null;
  notify_service?: string | null;
  protect?: string[];
  secure_only?: string[];
  unprotect?: string;
  make_private?: string[];
  make_visible?: string;
  trust?: Trust;
  distrust?: Trust;
  add_rule?: string;
  save_unread?: boolean;
  remove_rule?: string | null;
  judge?: Record<string, unknown>;
  tick?: string;
  untick?: string;
  schedule?: [string, Partial<Schedule>];
  welcomed?: boolean;
}

export interface Restored {
  entity_id: string;
  is_back: boolean;
  text: string;
}

export interface Entry extends Asked {
  id: number;
  outcome: "refused" | "held" | "sent" | "done" | "nothing" | "failed" | "unknown";
  detail: string | null;
  card: number | null;
  before: Record<string, { state: string }>;
}

/** A part of a list. `newer` counts what has come since the item `newest`. */
export interface Page<Item> {
  items: Item[];
  newest: number;
  newer: number;
}

export interface FindingHeadline {
  id: number;
  kind: string;
  title: string;
}

export interface FindingSummary {
  checked: string | null;
  open: number;
  security: FindingHeadline[];
  gravest: FindingHeadline[];
}

export interface WayIn {
  via: string[];
  call: string;
  does: string;
  opens: boolean;
  certainty: string;
  verdict: Verdict;
  observed?: boolean;
}

export interface AuditedEntity {
  entity_id: string;
  protected: boolean;
  part_of?: string;
  targets: string[];
  ways_in: WayIn[];
  unknown: UnknownStep[];
}

export interface Surprise {
  id: number;
  at: string;
  agent: string;
  call: string;
  door: string;
  state: string;
  links: { cause: string }[];
  evidence: string;
  evidence_in_words: string;
  status: string;
}

export interface Check {
  id: string;
  status: "ok" | "warn" | "fail";
  detail: string;
  remedy?: string | null;
}

export interface Changes {
  files: { path: string; change: string; diff?: string | null }[];
  objects: { name: string; change: string; diff?: string | null }[];
}

export interface Edit extends Changes {
  key: number;
  /** In seconds since 1970. */
  at: number;
  who: string;
  what: string;
  kind: string;
  undone: boolean;
}

export interface Undone extends Changes {
  done: boolean;
  edits: Edit[];
  changed_since: string[];
  problems: string[];
  not_kept: string[];
  reloaded: string[];
  devices: string[];
}

export interface Report {
  run: string;
  began: string;
  status: string;
  text: Markdown[];
}
