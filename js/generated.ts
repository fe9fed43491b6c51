// Generated from src/ by `npm run build`.

export const WIDE = 4294967295 as const;
export const ENTRY_TYPES = ["file","directory","symlink","other"] as const;
export const IS_NEW_FILE = 1 as const;
export const IS_CLIPPED = 2 as const;
export const HAS_CONTEXT = 4 as const;
export type ErrorCode = "VALIDATION_FAILED" | "PERMISSION_DENIED" | "RESOURCE_NOT_FOUND" | "RESOURCE_EXHAUSTED" | "ABORTED" | "EXECUTION_ERROR" | "INTERNAL_ERROR";
export type Preview = { files: Array<{ action: "added" | "updated" | "deleted" | "moved"; additions: number; deletions: number; from?: string | undefined; patch?: string | undefined; path: string }>; token: string; truncated?: boolean | undefined };
export type Reason = "aborted" | "absolute_glob" | "already_exists" | "ambiguous" | "binary" | "checkpoint_damaged" | "checkpoint_not_found" | "checkpoint_too_large" | "closed" | "conflict" | "content_changed" | "cross_device" | "denied_by_rule" | "directory_changed" | "disk_full" | "file_size_limit" | "file_too_large" | "git_unsupported" | "invalid_base" | "invalid_binding" | "invalid_context" | "invalid_cursor" | "invalid_encoding" | "invalid_glob" | "invalid_input" | "invalid_marker" | "invalid_patch" | "invalid_path" | "invalid_pattern" | "invalid_scope" | "io_error" | "is_directory" | "is_symlink" | "lone_surrogate" | "mount_point" | "nested_repository" | "no_match" | "not_a_directory" | "not_a_repository" | "not_an_image" | "not_empty" | "not_found" | "not_utf8" | "os_denied" | "out_of_memory" | "outcome_unknown" | "outside_scope" | "panic" | "parent_glob" | "parent_not_found" | "partly_deleted" | "private_path" | "protected_path" | "read_only" | "response_too_large" | "result_too_large" | "rules_unreadable" | "special_file" | "too_many_open_files" | "too_many_threads" | "uncommitted_work" | "unencodable" | "unsupported_mode" | "watch_limit" | "worktree_locked";
export type Settings = { budget: { countedMatches?: number | undefined; heapBytes: number; imageBytes?: number | undefined; imageSide?: number | undefined; responseBytes?: number | undefined }; expectedPreview?: string | undefined; hasPredicate: boolean; isPreview?: boolean | undefined; scope: { allowed?: Array<string> | undefined; cwd: string; maxFileSize?: number | undefined; readOnly?: Array<string> | undefined; ruleFiles?: Array<string> | undefined; rules?: { cwd: string; globalPath?: string | undefined } | undefined; workspace?: { directory: string; identity: string; privatePaths: Array<string> } | undefined }; writeRules?: { expectedDigest?: string | undefined; keepsForm?: boolean | undefined } | undefined };
export interface Operations {
  read_file: {
    input: { encoding?: "utf-8" | "base64" | undefined; limit?: number | undefined; offset?: number | undefined; path: string };
    output: { content: string; path: string; size: number; totalLines?: number | undefined; truncated: boolean };
  };
  read_page: {
    input: { cursor?: string | undefined; encoding?: string | undefined; limit?: number | undefined; line_numbers?: boolean | undefined; offset?: number | undefined; path: string; start_line?: number | undefined };
    output: { content: string; digest: string; invalidBytes?: boolean | undefined; lineCount?: number | undefined; next: string | null; offset: number; partialLine?: boolean | undefined; path: string; returnedLines: number; size: number; totalLines: number };
  };
  read_image: {
    input: { part?: number | undefined; path: string };
    output: { data: string; height: number; mimeType: "image/png" | "image/jpeg" | "image/gif" | "image/webp"; original?: { height: number; size: number; width: number } | undefined; part?: number | undefined; parts?: number | undefined; path: string; size: number; width: number };
  };
  list_directory: {
    input: { includeHidden?: boolean | undefined; path: string; pattern?: string | undefined; recursive?: boolean | undefined };
    output: { entries: Array<{ name: string; path: string; size?: number | undefined; type: "file" | "directory" | "symlink" | "other" }>; path: string; totalCount: number };
  };
  glob_files: {
    input: { case_insensitive?: boolean | undefined; cwd?: string | undefined; exclude?: Array<string> | undefined; follow_symlinks?: boolean | undefined; include_hidden?: boolean | undefined; include_ignored?: boolean | undefined; limit?: number | undefined; offset?: number | undefined; pattern: string; sort?: "path" | "modified" | undefined; type?: "file" | "directory" | "any" | undefined };
    output: { note?: string | undefined; paths: Array<string>; skipped?: Array<{ path: string; reason: string }> | undefined; totalFiles?: number | undefined; totalIsLowerBound?: boolean | undefined; totalMatches: number; truncated: boolean };
  };
  grep_files: {
    input: { case_insensitive?: boolean | undefined; context?: number | undefined; encoding?: string | undefined; exclude?: Array<string> | undefined; follow_symlinks?: boolean | undefined; glob?: string | undefined; include_hidden?: boolean | undefined; include_ignored?: boolean | undefined; limit?: number | undefined; literal?: boolean | undefined; mode?: "lines" | "files" | undefined; multiline?: boolean | undefined; offset?: number | undefined; path?: string | undefined; pattern: string };
    output: { files?: Array<{ count: number; file: string }> | undefined; matches: Array<{ after?: Array<string> | undefined; before?: Array<string> | undefined; clipped?: boolean | undefined; file: string; line: number; text: string }>; note?: string | undefined; skipped?: Array<{ path: string; reason: string }> | undefined; totalFiles?: number | undefined; totalIsLowerBound?: boolean | undefined; totalMatches: number; truncated: boolean };
  };
  find_files: {
    input: { include_ignored?: boolean | undefined; limit?: number | undefined; path?: string | undefined; query: string; type?: "file" | "directory" | "any" | undefined };
    output: { note?: string | undefined; paths: Array<string>; skipped?: Array<{ path: string; reason: string }> | undefined; totalFiles?: number | undefined; totalIsLowerBound?: boolean | undefined; totalMatches: number; truncated: boolean };
  };
  git_status: {
    input: { limit?: number | undefined; offset?: number | undefined; path?: string | undefined };
    output: { branch: string | null; entries: Array<{ area: "staged" | "worktree" | "untracked"; bytesBase64?: string | undefined; kind: "added" | "modified" | "deleted" | "type_changed" | "conflicted" | "unverified"; path: string }>; head: string | null; note?: string | undefined; root: string; skipped?: Array<{ path: string; reason: string }> | undefined; totalCount: number; truncated: boolean };
  };
  git_diff: {
    input: { area?: "staged" | "worktree" | "untracked" | "all" | undefined; base?: string | undefined; bytesBase64?: string | undefined; context?: number | undefined; hunk_offset?: number | undefined; limit?: number | undefined; offset?: number | undefined; path?: string | undefined; stat_only?: boolean | undefined };
    output: { files: Array<{ additions: number; bytesBase64?: string | undefined; deletions: number; kind: "text" | "binary" | "conflicted" | "unverified"; patch?: string | undefined; path: string }>; nextHunk?: number | undefined; note?: string | undefined; skipped?: Array<{ path: string; reason: string }> | undefined; totalFiles: number; truncated: boolean };
  };
  write_file: {
    input: { append?: boolean | undefined; content: string; createDirectories?: boolean | undefined; path: string };
    output: { bytesWritten: number; created: boolean; path: string };
  };
  edit_file: {
    input: { dry_run?: boolean | undefined; encoding?: string | undefined; expected_digest?: string | undefined; new_string: string; old_string: string; path: string; replace_all?: boolean | undefined };
    output: { diff?: string | undefined; digest: string; matchedVia: "exact" | "whitespace"; path: string; previousDigest?: string | undefined; replacements: number; startLine: number; truncated?: boolean | undefined };
  };
  apply_patch: {
    input: { dry_run?: boolean | undefined; encoding?: string | undefined; patch: string };
    output: { files: Array<{ action: "added" | "updated" | "deleted" | "moved"; additions: number; deletions: number; from?: string | undefined; hunkLines?: Array<number> | undefined; path: string }>; truncated?: boolean | undefined };
  };
  replace_in_files: {
    input: { case_insensitive?: boolean | undefined; dry_run?: boolean | undefined; exclude?: Array<string> | undefined; expected_count?: number | undefined; glob?: string | undefined; path?: string | undefined; pattern: string; regex?: boolean | undefined; replacement: string; whole_word?: boolean | undefined };
    output: { diff?: string | undefined; files: Array<{ path: string; replacements: number }>; note?: string | undefined; skipped?: Array<{ path: string; reason: string }> | undefined; totalReplacements: number; truncated?: boolean | undefined };
  };
  move_file: {
    input: { destination: string; source: string };
    output: { destination: string; source: string };
  };
  delete_file: {
    input: { path: string };
    output: { path: string };
  };
  delete_path: {
    input: { dry_run?: boolean | undefined; path: string; recursive?: boolean | undefined };
    output: { directories: number; files: number; path: string };
  };
  workspace_open: {
    input: { binding?: { baseCommit: string; branch: string; directory: string; gitDirectory: string; id: string; schemaVersion: number; source: string } | undefined; checkpoints: { maxAgeDays: number; maxBytes: number; maxFileSize: number }; directory: string; expectedIdentity?: string | undefined; privatePaths: Array<string>; stateRoot?: string | undefined };
    output: { config: { directory: string; identity: string; privatePaths: Array<string> }; handle: number };
  };
  workspace_identity: {
    input: Record<never, never>;
    output: string;
  };
  workspace_list: {
    input: { cursor?: string | undefined; path: { bytesBase64?: string | undefined; path?: string | undefined } };
    output: { entries: Array<{ bytesBase64?: string | undefined; ignored: boolean; kind: "file" | "directory" | "symlink" | "other"; path: string }>; next: string | null };
  };
  workspace_capture: {
    input: { expectedVersion?: string | undefined; path: { bytesBase64?: string | undefined; path?: string | undefined } };
    output: { content: string; digest: string; kind: "text"; version: string } | { data: string; digest: string; kind: "image"; mimeType: "image/png" | "image/jpeg" | "image/gif" | "image/webp"; version: string } | { digest: string; kind: "binary"; size: number; version: string } | { kind: "absent" } | { kind: "changed" } | { kind: "unsupported" };
  };
  workspace_write: {
    input: { content: string; expectedVersion?: string | undefined; isText: boolean; path: { bytesBase64?: string | undefined; path?: string | undefined } };
    output: { bytesWritten: number; created: boolean; previousContent?: string | undefined; version: string };
  };
  workspace_patch: {
    input: { dry_run?: boolean | undefined; encoding?: string | undefined; patch: string };
    output: { files: Array<{ action: "added" | "updated" | "deleted" | "moved"; additions: number; deletions: number; from?: string | undefined; hunkLines?: Array<number> | undefined; path: string }>; truncated?: boolean | undefined };
  };
  checkpoint_create: {
    input: { handle: number; label?: string | undefined };
    output: { createdAt: number; id: string; label: string | null; notCaptured: Array<{ bytesBase64?: string | undefined; path: string; reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path" }> };
  };
  checkpoint_list: {
    input: { handle: number };
    output: Array<{ createdAt: number; id: string; label: string | null; notCaptured: Array<{ bytesBase64?: string | undefined; path: string; reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path" }> }>;
  };
  checkpoint_changes: {
    input: { from: string; handle: number; paths?: Array<{ bytesBase64?: string | undefined; path?: string | undefined }> | undefined; statOnly: boolean; to?: string | undefined };
    output: { files: Array<{ action: "added" | "updated" | "deleted" | "moved"; additions: number; bytesBase64?: string | undefined; deletions: number; path: string }>; patch: string; skipped?: Array<{ bytesBase64?: string | undefined; path: string; reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path" }> | undefined };
  };
  checkpoint_take_back: {
    input: { dryRun: boolean; from: string; handle: number; paths?: Array<{ bytesBase64?: string | undefined; path?: string | undefined }> | undefined; redo: boolean; to?: string | undefined };
    output: { files: Array<{ action: "added" | "updated" | "deleted" | "moved"; additions: number; bytesBase64?: string | undefined; deletions: number; path: string }>; redo: string | null; skipped?: Array<{ bytesBase64?: string | undefined; path: string; reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path" }> | undefined };
  };
  checkpoint_forget: {
    input: { handle: number; id: string };
    output: null;
  };
  checkpoint_progress: {
    input: { handle: number };
    output: number;
  };
  index_open: {
    input: Record<never, never>;
    output: number;
  };
  index_build: {
    input: { handle: number; maxMemoryBytes: number; stateRoot?: string | undefined };
    output: null;
  };
  index_status: {
    input: { handle: number };
    output: { degraded: "watch_limit" | "memory_limit" | "unwatchable" | null; files: number; memoryBytes: number };
  };
  watch_open: {
    input: { path: { bytesBase64?: string | undefined; path?: string | undefined }; recursive: boolean };
    output: number;
  };
  watch_next: {
    input: { handle: number };
    output: { kind: "changed"; paths: Array<string | { bytesBase64: string; path: string }>; rescan: boolean } | { kind: "unavailable"; reason: "aborted" | "absolute_glob" | "already_exists" | "ambiguous" | "binary" | "checkpoint_damaged" | "checkpoint_not_found" | "checkpoint_too_large" | "closed" | "conflict" | "content_changed" | "cross_device" | "denied_by_rule" | "directory_changed" | "disk_full" | "file_size_limit" | "file_too_large" | "git_unsupported" | "invalid_base" | "invalid_binding" | "invalid_context" | "invalid_cursor" | "invalid_encoding" | "invalid_glob" | "invalid_input" | "invalid_marker" | "invalid_patch" | "invalid_path" | "invalid_pattern" | "invalid_scope" | "io_error" | "is_directory" | "is_symlink" | "lone_surrogate" | "mount_point" | "nested_repository" | "no_match" | "not_a_directory" | "not_a_repository" | "not_an_image" | "not_empty" | "not_found" | "not_utf8" | "os_denied" | "out_of_memory" | "outcome_unknown" | "outside_scope" | "panic" | "parent_glob" | "parent_not_found" | "partly_deleted" | "private_path" | "protected_path" | "read_only" | "response_too_large" | "result_too_large" | "rules_unreadable" | "special_file" | "too_many_open_files" | "too_many_threads" | "uncommitted_work" | "unencodable" | "unsupported_mode" | "watch_limit" | "worktree_locked" };
  };
  release: {
    input: { handle: number };
    output: null;
  };
  worktree_list: {
    input: { stateRoot: string };
    output: Array<{ baseCommit: string; branch: string; directory: string; gitDirectory: string; id: string; schemaVersion: number; source: string }>;
  };
  worktree_create: {
    input: { base?: string | undefined; source: string; stateRoot: string };
    output: { baseCommit: string; branch: string; directory: string; gitDirectory: string; id: string; schemaVersion: number; source: string };
  };
  worktree_reopen: {
    input: { binding: { baseCommit: string; branch: string; directory: string; gitDirectory: string; id: string; schemaVersion: number; source: string }; stateRoot: string };
    output: { baseCommit: string; branch: string; directory: string; gitDirectory: string; id: string; schemaVersion: number; source: string };
  };
  worktree_capture: {
    input: { binding: { baseCommit: string; branch: string; directory: string; gitDirectory: string; id: string; schemaVersion: number; source: string }; stateRoot: string };
    output: { digest: string; files: Array<{ bytesBase64?: string | undefined; kind: "added" | "modified" | "deleted" | "type_changed"; path: string }> };
  };
  worktree_remove: {
    input: { binding: { baseCommit: string; branch: string; directory: string; gitDirectory: string; id: string; schemaVersion: number; source: string }; capturedDigest?: string | undefined; force?: boolean | undefined; stateRoot: string };
    output: null;
  };
}
