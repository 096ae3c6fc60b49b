// The driver trusts its server. An error message without its terminator makes it loop for ever, a negative length
// makes it read the same bytes again and again, and each login challenge costs a key derivation. So it is handed only
// whole messages, one at a time, that can do none of this.
const HEADER_BYTES = 5;
/** SCRAM, the longest login, takes four. */
const MAX_LOGIN_MESSAGES = 4;
/** A statement has one description of its rows and one of its outcome. */
const MAX_DESCRIPTIONS = 2;

function isSoundRow(message: Buffer, columns: number): boolean {
  let at = HEADER_BYTES + 2;
  for (let column = 0; column < columns; column++) {
    const length = message.readInt32BE(at);
    if (length < -1) return false;
    at += 4 + Math.max(length, 0);
  }
  return message.readInt16BE(HEADER_BYTES) === columns && at === message.length;
}

export class Screen {
  #chunks: Buffer[] = [];
  #heldBytes = 0;
  #wantedBytes = HEADER_BYTES;
  #columns = 0;
  #loginMessages = 0;
  #descriptions = 0;

  /** Gives the messages that this chunk completes, and throws at one that is not sound. */
  *read(chunk: Buffer): Generator<Buffer> {
    this.#chunks.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#wantedBytes) return;
    let rest = Buffer.concat(this.#chunks);
    for (;;) {
      this.#wantedBytes = rest.length < HEADER_BYTES ? HEADER_BYTES : 1 + rest.readUInt32BE(1);
      if (rest.length < this.#wantedBytes) break;
      const message = rest.subarray(0, this.#wantedBytes);
      if (message.length < HEADER_BYTES || !this.#isSound(message)) throw new Error('a message is malformed');
      rest = rest.subarray(message.length);
      yield message;
    }
    this.#chunks = [Buffer.from(rest)];
    this.#heldBytes = rest.length;
  }

  #isSound(message: Buffer): boolean {
    const type = String.fromCharCode(message.readUInt8(0));
    switch (type) {
      case 'D': // DataRow
        return isSoundRow(message, this.#columns);
      case 'T': // RowDescription
        this.#columns = message.readInt16BE(HEADER_BYTES);
        return ++this.#descriptions <= MAX_DESCRIPTIONS;
      case 'C': // CommandComplete
        return ++this.#descriptions <= MAX_DESCRIPTIONS;
      case 'Z': // ReadyForQuery
        this.#descriptions = 0;
        return true;
      case 'E': // ErrorResponse
      case 'N': // NoticeResponse
        return message.length > HEADER_BYTES + 1 && message.readUInt16BE(message.length - 2) === 0;
      case 'R': // Authentication
        return ++this.#loginMessages <= MAX_LOGIN_MESSAGES;
      default:
        // The others that a statement can cause. Each is read in one pass over its own bytes.
        return '123AcdGHIKnS'.includes(type);
    }
  }
}
