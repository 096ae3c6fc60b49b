import type { Settings } from '../plan.ts';
import type { Document } from './document.ts';
import type { ShapeOf } from './shapes.ts';

/** What each part of the OpenAPI generator works from. */
export interface Reading {
  document: Document;
  settings: Settings;
  shapeOf: ShapeOf;
  /** Whether a name is the tenant field's. It notes that the document has one. */
  isTenant: (name: string) => boolean;
}
