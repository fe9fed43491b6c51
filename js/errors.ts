import type { ErrorCode, Reason } from './generated.js';

export type { ErrorCode };

export interface ToolError {
  code: ErrorCode;
  /** Names the cause and the next thing to try. */
  message: string;
  /** `reason` is a stable snake_case word. */
  details: { reason: string; [fact: string]: unknown };
}

export type ToolResult<Data> = { success: true; data: Data } | { success: false; error: ToolError };

/** What the host API throws, with the code and reason that a tool would return. */
export class FilesystemError extends Error {
  override readonly name = 'FilesystemError';
  readonly code: ErrorCode;
  readonly reason: string;
  readonly details: ToolError['details'];

  constructor({ code, message, details }: ToolError) {
    super(message);
    this.code = code;
    this.reason = details.reason;
    this.details = details;
  }
}

export function refusal(code: ErrorCode, reason: Reason, message: string): FilesystemError {
  return new FilesystemError({ code, message: message.toWellFormed(), details: { reason } });
}

export function aborted(): FilesystemError {
  return refusal('ABORTED', 'aborted', 'The call was aborted, and changed nothing.');
}

/** Anything but our own refusal was thrown by the caller's getter or proxy, or is a value that JSON cannot carry. */
export function toToolError(thrown: unknown): ToolError {
  const cause = thrown instanceof Error ? thrown.message : 'a value threw when it was read';
  const { code, message, details } =
    thrown instanceof FilesystemError
      ? thrown
      : refusal('VALIDATION_FAILED', 'invalid_input', `Invalid call: ${cause}`);
  return { code, message, details };
}
