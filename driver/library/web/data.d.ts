// What `quad view` writes into the page. Blocks and quads are named by their places in the listing.

interface Index {
  file: string;
  pipeline: string;
  analyses: { name: string; summary: string }[];
  /** Each function's name and number of quads. Its data is in the element `function-N`, or else `function-named`. */
  functions: [string, number][];
  /** The place of the function to show first. */
  first: number;
}

/** A function in full, or only as text. */
interface FunctionData {
  /** As written and, if the passes changed it and it is not too long, optimised. */
  versions: Version[];
  steps: Step[];
  listing: string;
  note: string | null;
}

interface Version {
  code: Code;
  /** One for each analysis of the index. */
  findings: Findings[];
}

interface Code {
  blocks: { label: string; quads: Quad[] }[];
  edges: [from: number, to: number, label: string, isBack: boolean][];
  drawing: Drawing | null;
  notes: string[];
}

interface Quad {
  /** Plain text, or a register that is read with the quads that may have defined it; -1 is the entry. */
  parts: (string | [name: string, definers: number[]])[];
  defines?: string;
  line?: number;
}

interface Drawing {
  size: Pair;
  boxes: [left: number, top: number, width: number, height: number][];
  paths: [path: string, label: Pair, end: Pair, heading: number][];
}

interface Findings {
  flow: Flow | null;
  tables: { name: string; columns: string[]; rows: [block: number | null, cells: Cell[]][] }[];
  note?: string;
}

/** Pairs hold indices into `sets`, whose members are indices into `facts`. */
interface Flow {
  isForward: boolean;
  facts: string[];
  sets: number[][];
  genKill: Pair[];
  rounds: Pair[][];
  quads: Pair[];
}

interface Step {
  pass: string;
  diff: string[];
  reasons: [line: number | null, message: string][];
}

type Pair = [number, number];
type Cell = null | boolean | number | string | Cell[];
type Child = Node | string;
