// Generated from js/ by `npm run build`.
import * as zod from 'zod';
import { z } from 'zod';
import * as zod_v4_core from 'zod/v4/core';

declare const FILE_ACCESS_RULES_KEY = "fileAccessRules";
/** Secrets that the `.makaioignore` provider denies unless a rule file says otherwise. */
declare const DEFAULT_DENIED_PATTERNS: readonly string[];
interface FileAccessRules {
    /** When present, replaces `constraints.allowedDirectories`. */
    readonly allowedDirectories?: readonly string[] | undefined;
    isDenied(absolutePath: string): boolean;
}
type FileAccessRuleProvider = <List extends readonly string[] = string[]>(cwd: string, allowedDirectories?: List) => Promise<{
    allowedDirectories?: List;
    isDenied(absolutePath: string): boolean;
}>;
/** Denies the default patterns, then applies the global file and each `.makaioignore` from the root down. */
declare function createMakaioIgnoreProvider(options?: {
    globalIgnorePath?: string | null;
}): FileAccessRuleProvider;

/** The part of a Makaio context that these tools read. */
interface ToolContext {
    readonly cwd: string;
    readonly signal?: AbortSignal | undefined;
    readonly constraints?: Constraints | Readonly<Record<string, unknown>> | undefined;
    readonly env?: unknown;
    readonly platform?: unknown;
}
interface Constraints {
    /** Absent allows every path, and an empty list allows none. */
    readonly allowedDirectories?: readonly string[] | undefined;
    readonly fileAccessRules?: FileAccessRules | undefined;
    /** The most bytes in a file that is read or written. */
    readonly maxFileSize?: number | undefined;
    /** The most bytes of JSON in an answer. */
    readonly maxResponseBytes?: number | undefined;
}

type ErrorCode = 'VALIDATION_FAILED' | 'PERMISSION_DENIED' | 'RESOURCE_NOT_FOUND' | 'RESOURCE_EXHAUSTED' | 'ABORTED' | 'EXECUTION_ERROR' | 'INTERNAL_ERROR';
interface ToolError {
    code: ErrorCode;
    /** Names the cause and the next thing to try. */
    message: string;
    /** `reason` is a stable snake_case word. */
    details: {
        reason: string;
        [fact: string]: unknown;
    };
}
type ToolResult<Data> = {
    success: true;
    data: Data;
} | {
    success: false;
    error: ToolError;
};

interface ToolMetadata<Name extends string = string> {
    readonly name: Name;
    readonly description: string;
    readonly annotations: {
        readonly readOnly?: boolean;
        readonly destructive?: boolean;
    };
}
interface Tool<Name extends string, Input extends z.ZodType, Output extends z.ZodType> {
    readonly metadata: ToolMetadata<Name>;
    readonly inputSchema: Input;
    readonly outputSchema: Output;
    /** Never throws or rejects. */
    execute(input: z.input<Input>, context: ToolContext): Promise<ToolResult<z.output<Output>>>;
}

/** The absolute path that a call is about, or `null` for an unknown tool or a call without one. */
declare function extractToolFilePath(toolName: string, args: unknown, cwd: string): string | null;

declare const readOnlyTools: {
    read_file: Tool<"read_file", zod.ZodObject<{
        path: zod.ZodString;
        encoding: zod.ZodOptional<zod.ZodDefault<zod.ZodEnum<{
            "utf-8": "utf-8";
            base64: "base64";
        }>>>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
    }, zod_v4_core.$strip>, zod.ZodObject<{
        content: zod.ZodString;
        path: zod.ZodString;
        size: zod.ZodNumber;
        totalLines: zod.ZodOptional<zod.ZodNumber>;
        truncated: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    list_directory: Tool<"list_directory", zod.ZodObject<{
        path: zod.ZodString;
        recursive: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        includeHidden: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        pattern: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strip>, zod.ZodObject<{
        path: zod.ZodString;
        entries: zod.ZodArray<zod.ZodObject<{
            name: zod.ZodString;
            path: zod.ZodString;
            type: zod.ZodEnum<{
                file: "file";
                directory: "directory";
                symlink: "symlink";
                other: "other";
            }>;
            size: zod.ZodOptional<zod.ZodNumber>;
        }, zod_v4_core.$strip>>;
        totalCount: zod.ZodNumber;
    }, zod_v4_core.$strip>>;
};
declare const allTools: {
    write_file: Tool<"write_file", zod.ZodObject<{
        path: zod.ZodString;
        content: zod.ZodString;
        createDirectories: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        append: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
    }, zod_v4_core.$strip>, zod.ZodObject<{
        path: zod.ZodString;
        bytesWritten: zod.ZodNumber;
        created: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    delete_file: Tool<"delete_file", zod.ZodObject<{
        path: zod.ZodString;
    }, zod_v4_core.$strip>, zod.ZodObject<{
        path: zod.ZodString;
    }, zod_v4_core.$strip>>;
    read_file: Tool<"read_file", zod.ZodObject<{
        path: zod.ZodString;
        encoding: zod.ZodOptional<zod.ZodDefault<zod.ZodEnum<{
            "utf-8": "utf-8";
            base64: "base64";
        }>>>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
    }, zod_v4_core.$strip>, zod.ZodObject<{
        content: zod.ZodString;
        path: zod.ZodString;
        size: zod.ZodNumber;
        totalLines: zod.ZodOptional<zod.ZodNumber>;
        truncated: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    list_directory: Tool<"list_directory", zod.ZodObject<{
        path: zod.ZodString;
        recursive: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        includeHidden: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        pattern: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strip>, zod.ZodObject<{
        path: zod.ZodString;
        entries: zod.ZodArray<zod.ZodObject<{
            name: zod.ZodString;
            path: zod.ZodString;
            type: zod.ZodEnum<{
                file: "file";
                directory: "directory";
                symlink: "symlink";
                other: "other";
            }>;
            size: zod.ZodOptional<zod.ZodNumber>;
        }, zod_v4_core.$strip>>;
        totalCount: zod.ZodNumber;
    }, zod_v4_core.$strip>>;
};
type FilesystemTools = typeof allTools;
type ToolName = keyof FilesystemTools;
interface Toolset<Name extends ToolName = ToolName> {
    readonly metadata: {
        readonly name: string;
        readonly description: string;
        readonly version: string;
    };
    readonly tools: Pick<FilesystemTools, Name>;
}
/** A toolset of just the named tools. */
declare function createFilesystemToolset<const Name extends ToolName = ToolName>(options?: {
    tools?: readonly Name[];
}): Toolset<Name>;
declare const filesystemToolset: Toolset;
declare const readOnlyFilesystemToolset: Toolset<keyof typeof readOnlyTools>;

export { DEFAULT_DENIED_PATTERNS, FILE_ACCESS_RULES_KEY, createFilesystemToolset, createMakaioIgnoreProvider, extractToolFilePath, filesystemToolset, readOnlyFilesystemToolset };
export type { Constraints, ErrorCode, FileAccessRuleProvider, FileAccessRules, FilesystemTools, Tool, ToolContext, ToolError, ToolMetadata, ToolName, ToolResult, Toolset };
