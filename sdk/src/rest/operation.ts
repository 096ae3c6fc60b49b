/** How a value is written, as OpenAPI names it. `tabDelimited` is Swagger's `tsv`, and `json` a parameter with content. */
export type Style =
  'simple' | 'label' | 'matrix' | 'form' | 'spaceDelimited' | 'pipeDelimited' | 'tabDelimited' | 'deepObject' | 'json';

/** Unless set, the style is `form` in a query, cookie or form and `simple` elsewhere, and only `form` explodes. */
export interface Encoding {
  style?: Style;
  explode?: boolean;
}

/** One parameter of an {@link ApiOperation}. */
export interface ApiParameter extends Encoding {
  name: string;
  in: 'path' | 'query' | 'header' | 'cookie';
  /** The tool's name for it, where that differs. */
  input?: string;
  /** Its value is `ctx.tenantId`. */
  tenant?: boolean;
}

/** The body of an {@link ApiOperation}. */
export interface ApiBody {
  as: 'json' | 'form' | 'multipart' | 'raw';
  /** Needed only where it is not the usual one. */
  mediaType?: string;
  /** The input that holds the whole body. Without it, every input that is not a parameter is a field of the body. */
  input?: string;
  /** For the fields of a form. */
  encoding?: Record<string, Encoding>;
  /** The parts of a multipart body that are files. */
  files?: string[];
  /** The paths of keys at which the body holds `ctx.tenantId`. A path leads through every item of an array. */
  tenantAt?: string[][];
}

/** How a tool's input becomes an HTTP request. */
export interface ApiOperation {
  method: string;
  path: string;
  /** Replaces the API's own. */
  baseUrl?: string;
  parameters?: ApiParameter[];
  body?: ApiBody;
  /** `application/json` unless set. */
  accept?: string;
  /** Alternatives, each a set of the API's schemes. An empty set allows a call without credentials. */
  security?: string[][];
  /** The tool that lists what this one takes the id of. The agent hears of it after a 404. */
  listedBy?: string;
}
