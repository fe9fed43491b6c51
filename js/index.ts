export type { AgentResult } from './agent/answers.js';
export type { JsonSchema, ToolDefinition } from './agent/definitions.js';
export type { AgentOptions, AgentTools, ApprovalRequest } from './agent/index.js';
export { createAgentTools } from './agent/index.js';
export type { Constraints, ToolContext } from './context.js';
export type { ErrorCode, ToolError, ToolResult } from './errors.js';
export { FilesystemError } from './errors.js';
export type { ToolData } from './format.js';
export { formatToolResult } from './format.js';
export type { Preview } from './generated.js';
export type {
  ChangesOptions,
  Checkpoint,
  CheckpointChanges,
  CheckpointLimits,
  CheckpointOptions,
  RestoreOptions,
  RestoreOutcome,
} from './host/checkpoints.js';
export type { IndexOptions, IndexStatus, LiveIndex } from './host/live-index.js';
export type { CallOptions, NamedPath, WorkspacePath } from './host/request.js';
export type { Watch, WatchEvent } from './host/watch.js';
export type {
  FileCapture,
  Workspace,
  WorkspaceEntry,
  WorkspaceOptions,
  WorkspacePage,
  WriteOutcome,
} from './host/workspace.js';
export { openWorkspace } from './host/workspace.js';
export type { WorktreeBinding, WorktreeCapture, Worktrees } from './host/worktrees.js';
export { openWorktrees } from './host/worktrees.js';
export { previewToolCall } from './preview.js';
export type { FileAccessRuleProvider, FileAccessRules } from './rules.js';
export { createMakaioIgnoreProvider, DEFAULT_DENIED_PATTERNS, FILE_ACCESS_RULES_KEY } from './rules.js';
export type { FormattedResult, Tool, ToolMetadata } from './tool.js';
export { extractToolFilePath, extractToolFilePaths } from './tool-paths.js';
export type { FilesystemTools, ToolName, Toolset } from './toolset.js';
export { createFilesystemToolset, filesystemToolset, readOnlyFilesystemToolset } from './toolset.js';
