export type { Constraints, ToolContext } from './context.js';
export type { ErrorCode, ToolError, ToolResult } from './errors.js';
export type { FileAccessRuleProvider, FileAccessRules } from './rules.js';
export { createMakaioIgnoreProvider, DEFAULT_DENIED_PATTERNS, FILE_ACCESS_RULES_KEY } from './rules.js';
export type { Tool, ToolMetadata } from './tool.js';
export { extractToolFilePath } from './tool-paths.js';
export type { FilesystemTools, ToolName, Toolset } from './toolset.js';
export { createFilesystemToolset, filesystemToolset, readOnlyFilesystemToolset } from './toolset.js';
