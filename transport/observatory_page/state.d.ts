// What /api/state gives; see json_forms.hpp. Times are in seconds.

interface Isolate {
  id: number;
  name: string;
  type: string;
  actor_state: string;
  group: string;
  supervisor: number;
  is_supervisor: boolean;
  is_internal: boolean;
  state: string;
  mailbox: number;
  mailbox_is_exact: boolean;
  capacity: number;
  handled: number;
  busy: number;
  longest_handler: number;
  running_for: number;
  heap: number;
  pauses: number;
  restarts: number;
  held_by: string[];
  waits_for: number[];
}

interface Totals {
  by_state: Record<string, number>;
  mailbox: number;
  heap: number;
  spawned: number;
  handled: number;
  busy: number;
}

interface Profile {
  length: number;
  by_type: { type: string; handled: number; busy: number; longest: number }[];
}

interface State {
  clock: number;
  metrics: Record<string, number>;
  totals: Totals;
  isolates: Isolate[];
  matching: number;
  detail: Isolate[];
  stuck: Isolate[];
  supervisors: Isolate[];
  children: Isolate[];
  tree_size: number;
  errors: { when: number; id: number; name: string; what: string; stack: string[] }[];
  dead_letters: {
    when: number; target: number; type: string; sender: string; reason: string; count: number;
  }[];
  names: Record<string, string>;
  profile: Profile | null;
  allow_control: boolean;
  paused_here: boolean;
}
