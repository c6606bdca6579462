// What the server sends, and the few types that the modules share.

type Child = Node | string | false | null | undefined | Child[];
type Tone = "good" | "warn" | "bad" | "plain";
type Box = { x: number; y: number; width: number; height: number };
type Labels = Record<string, string>;
type Attribute = { label: string | null; confidence: number | null; value: number | null; vector: number[] };
type Attributes = Record<string, Attribute>;
type Candidate = { person: string; labels: Labels; score: number };
type Face = {
  box: Box;
  confidence: number;
  person: string | null;
  candidates: Candidate[];
  track_id: number | null;
  attributes: Attributes;
  quality: number | null;
  quality_issues: string[];
  threshold: number | null;
};
type Verification = { match: boolean; score: number; threshold: number; face_a: Face; face_b: Face };
type Collection = { name: string; recognizer: string; people: number; faces: number };
type Person = { name: string; labels: Labels; faces: number };
type EnrolledFace = { id: string; size: number; enrolled_at: string };
type Finding = { kind: string; people: string[]; face: string; score: number };
type Visit = {
  id: string;
  source: string;
  person: string | null;
  visitor: string | null;
  arrived: string;
  left: string;
  score: number | null;
  attributes: Attributes;
  ongoing: boolean;
};
type VisitEvent = { kind: "arrived" | "named" | "left"; time: string; visit: Visit };
type Attendee = { latest: Visit; visits: number; first_seen: string; last_seen: string };
type Page<T> = { entries: T[]; next_token: string };
type PluginInfo = {
  name: string;
  version: string;
  recognizers: string[];
  analyzers: string[];
  restorers: string[];
  commands: string[];
  error: string | null;
};
type Camera = { name: string; state: string; cause: string | null; frames: number };
type Load = {
  seconds: number;
  cpu_seconds: number;
  cores: number;
  calls: number;
  max_calls: number;
  streams: number;
  max_streams: number;
  queued: number;
  faces_to_reindex: number;
};
type System = {
  version: string;
  suffixes: string[];
  models: { role: string; file: string; builtin: boolean; sha256: string; terms: string }[];
  ready: boolean;
  keyed: boolean;
  tls: boolean;
  grpc: string;
  record: boolean;
  keep_days: number;
  collection: string | null;
  plugins: PluginInfo[];
  analyzers: { name: string; gatekeeper: boolean }[];
  cameras: Camera[];
  load: Load;
};
type Preview = { jpeg: string; width: number; height: number };
type CameraView = { state: string; cause: string | null; picture: Preview | null; faces: Face[] };

/** Boxes are in `width` by `height`, the size of `file`. `pixels` may be smaller. */
type Photo = { file: File; pixels: ImageBitmap; width: number; height: number };
/** Whose picture to show. */
type Subject = { person: string } | { face: string } | { visit: string };
/** Builds a screen. `signal` ends whatever it starts, and `tab` is the part of the address after its name. */
type ScreenBuilder = (signal: AbortSignal, tab: string) => Child;
