// Generated from js/ by `npm run build`.
import * as zod from 'zod';
import { z } from 'zod';
import * as zod_v4_core from 'zod/v4/core';

declare const ENTRY_TYPES: readonly ["file", "directory", "symlink", "other"];
type ErrorCode = "VALIDATION_FAILED" | "PERMISSION_DENIED" | "RESOURCE_NOT_FOUND" | "RESOURCE_EXHAUSTED" | "ABORTED" | "EXECUTION_ERROR" | "INTERNAL_ERROR";
type Preview = {
    files: Array<{
        action: "added" | "updated" | "deleted" | "moved";
        additions: number;
        deletions: number;
        from?: string | undefined;
        patch?: string | undefined;
        path: string;
    }>;
    token: string;
    truncated?: boolean | undefined;
};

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
    /** The token from `previewToolCall`. A change is made only if it is still exactly that one. */
    readonly expectedPreview?: string | undefined;
}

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
/** What the host API throws, with the code and reason that a tool would return. */
declare class FilesystemError extends Error {
    readonly name = "FilesystemError";
    readonly code: ErrorCode;
    readonly reason: string;
    readonly details: ToolError['details'];
    constructor({ code, message, details }: ToolError);
}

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
/** A block of content, in the shape that MCP uses. */
type FormattedResult = {
    type: 'text';
    text: string;
} | {
    type: 'image';
    mimeType: string;
    data: string;
};

declare const readOnlyTools: {
    read_file: Tool<"read_file", zod.ZodObject<{
        path: zod.ZodString;
        encoding: zod.ZodOptional<zod.ZodDefault<zod.ZodEnum<{
            "utf-8": "utf-8";
            base64: "base64";
        }>>>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        content: zod.ZodString;
        path: zod.ZodString;
        size: zod.ZodNumber;
        totalLines: zod.ZodOptional<zod.ZodNumber>;
        truncated: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    read_page: Tool<"read_page", zod.ZodObject<{
        path: zod.ZodString;
        offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        cursor: zod.ZodOptional<zod.ZodString>;
        line_numbers: zod.ZodOptional<zod.ZodBoolean>;
        encoding: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
        content: zod.ZodString;
        offset: zod.ZodNumber;
        returnedLines: zod.ZodNumber;
        totalLines: zod.ZodNumber;
        size: zod.ZodNumber;
        digest: zod.ZodString;
        partialLine: zod.ZodOptional<zod.ZodBoolean>;
        invalidBytes: zod.ZodOptional<zod.ZodBoolean>;
        next: zod.ZodNullable<zod.ZodString>;
    }, zod_v4_core.$strip>>;
    read_image: Tool<"read_image", zod.ZodObject<{
        path: zod.ZodString;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
        mimeType: zod.ZodEnum<{
            "image/png": "image/png";
            "image/jpeg": "image/jpeg";
            "image/gif": "image/gif";
            "image/webp": "image/webp";
        }>;
        width: zod.ZodNumber;
        height: zod.ZodNumber;
        size: zod.ZodNumber;
        data: zod.ZodString;
    }, zod_v4_core.$strip>>;
    list_directory: Tool<"list_directory", zod.ZodObject<{
        path: zod.ZodString;
        recursive: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        includeHidden: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        pattern: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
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
    glob_files: Tool<"glob_files", zod.ZodObject<{
        sort: zod.ZodOptional<zod.ZodEnum<{
            path: "path";
            modified: "modified";
        }>>;
        exclude: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
        include_hidden: zod.ZodOptional<zod.ZodBoolean>;
        include_ignored: zod.ZodOptional<zod.ZodBoolean>;
        follow_symlinks: zod.ZodOptional<zod.ZodBoolean>;
        type: zod.ZodOptional<zod.ZodEnum<{
            file: "file";
            directory: "directory";
            any: "any";
        }>>;
        case_insensitive: zod.ZodOptional<zod.ZodBoolean>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        pattern: zod.ZodString;
        cwd: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        totalMatches: zod.ZodNumber;
        truncated: zod.ZodBoolean;
        paths: zod.ZodArray<zod.ZodString>;
    }, zod_v4_core.$strip>>;
    grep_files: Tool<"grep_files", zod.ZodObject<{
        exclude: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
        include_hidden: zod.ZodOptional<zod.ZodBoolean>;
        include_ignored: zod.ZodOptional<zod.ZodBoolean>;
        follow_symlinks: zod.ZodOptional<zod.ZodBoolean>;
        literal: zod.ZodOptional<zod.ZodBoolean>;
        multiline: zod.ZodOptional<zod.ZodBoolean>;
        context: zod.ZodOptional<zod.ZodNumber>;
        mode: zod.ZodOptional<zod.ZodEnum<{
            lines: "lines";
            files: "files";
        }>>;
        encoding: zod.ZodOptional<zod.ZodString>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        pattern: zod.ZodString;
        path: zod.ZodOptional<zod.ZodString>;
        glob: zod.ZodOptional<zod.ZodString>;
        case_insensitive: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        totalMatches: zod.ZodNumber;
        truncated: zod.ZodBoolean;
        matches: zod.ZodArray<zod.ZodObject<{
            file: zod.ZodString;
            line: zod.ZodNumber;
            text: zod.ZodString;
            clipped: zod.ZodOptional<zod.ZodBoolean>;
            before: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
            after: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
        }, zod_v4_core.$strip>>;
        files: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            file: zod.ZodString;
            count: zod.ZodNumber;
        }, zod_v4_core.$strip>>>;
    }, zod_v4_core.$strip>>;
    git_status: Tool<"git_status", zod.ZodObject<{
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        path: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        root: zod.ZodString;
        branch: zod.ZodNullable<zod.ZodString>;
        head: zod.ZodNullable<zod.ZodString>;
        entries: zod.ZodArray<zod.ZodObject<{
            area: zod.ZodEnum<{
                staged: "staged";
                worktree: "worktree";
                untracked: "untracked";
            }>;
            kind: zod.ZodEnum<{
                added: "added";
                deleted: "deleted";
                modified: "modified";
                type_changed: "type_changed";
                conflicted: "conflicted";
                unverified: "unverified";
            }>;
            path: zod.ZodString;
            bytesBase64: zod.ZodOptional<zod.ZodString>;
        }, zod_v4_core.$strip>>;
        totalCount: zod.ZodNumber;
        truncated: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    git_diff: Tool<"git_diff", zod.ZodObject<{
        hunk_offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        path: zod.ZodOptional<zod.ZodString>;
        bytesBase64: zod.ZodOptional<zod.ZodString>;
        area: zod.ZodOptional<zod.ZodEnum<{
            staged: "staged";
            worktree: "worktree";
            untracked: "untracked";
            all: "all";
        }>>;
        base: zod.ZodOptional<zod.ZodString>;
        context: zod.ZodOptional<zod.ZodNumber>;
        stat_only: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        files: zod.ZodArray<zod.ZodObject<{
            kind: zod.ZodEnum<{
                binary: "binary";
                conflicted: "conflicted";
                unverified: "unverified";
                text: "text";
            }>;
            patch: zod.ZodOptional<zod.ZodString>;
            additions: zod.ZodNumber;
            deletions: zod.ZodNumber;
            path: zod.ZodString;
            bytesBase64: zod.ZodOptional<zod.ZodString>;
        }, zod_v4_core.$strip>>;
        totalFiles: zod.ZodNumber;
        truncated: zod.ZodBoolean;
        nextHunk: zod.ZodOptional<zod.ZodNumber>;
    }, zod_v4_core.$strip>>;
};
declare const allTools: {
    write_file: Tool<"write_file", zod.ZodObject<{
        path: zod.ZodString;
        content: zod.ZodString;
        createDirectories: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        append: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
        bytesWritten: zod.ZodNumber;
        created: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    edit_file: Tool<"edit_file", zod.ZodObject<{
        path: zod.ZodString;
        old_string: zod.ZodString;
        new_string: zod.ZodString;
        replace_all: zod.ZodOptional<zod.ZodBoolean>;
        expected_digest: zod.ZodOptional<zod.ZodString>;
        encoding: zod.ZodOptional<zod.ZodString>;
        dry_run: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
        replacements: zod.ZodNumber;
        matchedVia: zod.ZodEnum<{
            exact: "exact";
            whitespace: "whitespace";
        }>;
        startLine: zod.ZodNumber;
        diff: zod.ZodOptional<zod.ZodString>;
        digest: zod.ZodString;
        previousDigest: zod.ZodOptional<zod.ZodString>;
        truncated: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strip>>;
    apply_patch: Tool<"apply_patch", zod.ZodObject<{
        patch: zod.ZodString;
        encoding: zod.ZodOptional<zod.ZodString>;
        dry_run: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        files: zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            action: zod.ZodEnum<{
                added: "added";
                updated: "updated";
                deleted: "deleted";
                moved: "moved";
            }>;
            from: zod.ZodOptional<zod.ZodString>;
            additions: zod.ZodNumber;
            deletions: zod.ZodNumber;
            hunkLines: zod.ZodOptional<zod.ZodArray<zod.ZodNumber>>;
        }, zod_v4_core.$strip>>;
        truncated: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strip>>;
    move_file: Tool<"move_file", zod.ZodObject<{
        source: zod.ZodString;
        destination: zod.ZodString;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        source: zod.ZodString;
        destination: zod.ZodString;
    }, zod_v4_core.$strip>>;
    delete_file: Tool<"delete_file", zod.ZodObject<{
        path: zod.ZodString;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
    }, zod_v4_core.$strip>>;
    delete_path: Tool<"delete_path", zod.ZodObject<{
        path: zod.ZodString;
        recursive: zod.ZodOptional<zod.ZodBoolean>;
        dry_run: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
        files: zod.ZodNumber;
        directories: zod.ZodNumber;
    }, zod_v4_core.$strip>>;
    read_file: Tool<"read_file", zod.ZodObject<{
        path: zod.ZodString;
        encoding: zod.ZodOptional<zod.ZodDefault<zod.ZodEnum<{
            "utf-8": "utf-8";
            base64: "base64";
        }>>>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        content: zod.ZodString;
        path: zod.ZodString;
        size: zod.ZodNumber;
        totalLines: zod.ZodOptional<zod.ZodNumber>;
        truncated: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    read_page: Tool<"read_page", zod.ZodObject<{
        path: zod.ZodString;
        offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        cursor: zod.ZodOptional<zod.ZodString>;
        line_numbers: zod.ZodOptional<zod.ZodBoolean>;
        encoding: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
        content: zod.ZodString;
        offset: zod.ZodNumber;
        returnedLines: zod.ZodNumber;
        totalLines: zod.ZodNumber;
        size: zod.ZodNumber;
        digest: zod.ZodString;
        partialLine: zod.ZodOptional<zod.ZodBoolean>;
        invalidBytes: zod.ZodOptional<zod.ZodBoolean>;
        next: zod.ZodNullable<zod.ZodString>;
    }, zod_v4_core.$strip>>;
    read_image: Tool<"read_image", zod.ZodObject<{
        path: zod.ZodString;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        path: zod.ZodString;
        mimeType: zod.ZodEnum<{
            "image/png": "image/png";
            "image/jpeg": "image/jpeg";
            "image/gif": "image/gif";
            "image/webp": "image/webp";
        }>;
        width: zod.ZodNumber;
        height: zod.ZodNumber;
        size: zod.ZodNumber;
        data: zod.ZodString;
    }, zod_v4_core.$strip>>;
    list_directory: Tool<"list_directory", zod.ZodObject<{
        path: zod.ZodString;
        recursive: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        includeHidden: zod.ZodOptional<zod.ZodDefault<zod.ZodBoolean>>;
        pattern: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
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
    glob_files: Tool<"glob_files", zod.ZodObject<{
        sort: zod.ZodOptional<zod.ZodEnum<{
            path: "path";
            modified: "modified";
        }>>;
        exclude: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
        include_hidden: zod.ZodOptional<zod.ZodBoolean>;
        include_ignored: zod.ZodOptional<zod.ZodBoolean>;
        follow_symlinks: zod.ZodOptional<zod.ZodBoolean>;
        type: zod.ZodOptional<zod.ZodEnum<{
            file: "file";
            directory: "directory";
            any: "any";
        }>>;
        case_insensitive: zod.ZodOptional<zod.ZodBoolean>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        pattern: zod.ZodString;
        cwd: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        totalMatches: zod.ZodNumber;
        truncated: zod.ZodBoolean;
        paths: zod.ZodArray<zod.ZodString>;
    }, zod_v4_core.$strip>>;
    grep_files: Tool<"grep_files", zod.ZodObject<{
        exclude: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
        include_hidden: zod.ZodOptional<zod.ZodBoolean>;
        include_ignored: zod.ZodOptional<zod.ZodBoolean>;
        follow_symlinks: zod.ZodOptional<zod.ZodBoolean>;
        literal: zod.ZodOptional<zod.ZodBoolean>;
        multiline: zod.ZodOptional<zod.ZodBoolean>;
        context: zod.ZodOptional<zod.ZodNumber>;
        mode: zod.ZodOptional<zod.ZodEnum<{
            lines: "lines";
            files: "files";
        }>>;
        encoding: zod.ZodOptional<zod.ZodString>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        pattern: zod.ZodString;
        path: zod.ZodOptional<zod.ZodString>;
        glob: zod.ZodOptional<zod.ZodString>;
        case_insensitive: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        totalMatches: zod.ZodNumber;
        truncated: zod.ZodBoolean;
        matches: zod.ZodArray<zod.ZodObject<{
            file: zod.ZodString;
            line: zod.ZodNumber;
            text: zod.ZodString;
            clipped: zod.ZodOptional<zod.ZodBoolean>;
            before: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
            after: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
        }, zod_v4_core.$strip>>;
        files: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            file: zod.ZodString;
            count: zod.ZodNumber;
        }, zod_v4_core.$strip>>>;
    }, zod_v4_core.$strip>>;
    git_status: Tool<"git_status", zod.ZodObject<{
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        path: zod.ZodOptional<zod.ZodString>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        root: zod.ZodString;
        branch: zod.ZodNullable<zod.ZodString>;
        head: zod.ZodNullable<zod.ZodString>;
        entries: zod.ZodArray<zod.ZodObject<{
            area: zod.ZodEnum<{
                staged: "staged";
                worktree: "worktree";
                untracked: "untracked";
            }>;
            kind: zod.ZodEnum<{
                added: "added";
                deleted: "deleted";
                modified: "modified";
                type_changed: "type_changed";
                conflicted: "conflicted";
                unverified: "unverified";
            }>;
            path: zod.ZodString;
            bytesBase64: zod.ZodOptional<zod.ZodString>;
        }, zod_v4_core.$strip>>;
        totalCount: zod.ZodNumber;
        truncated: zod.ZodBoolean;
    }, zod_v4_core.$strip>>;
    git_diff: Tool<"git_diff", zod.ZodObject<{
        hunk_offset: zod.ZodOptional<zod.ZodNumber>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        offset: zod.ZodOptional<zod.ZodNumber>;
        path: zod.ZodOptional<zod.ZodString>;
        bytesBase64: zod.ZodOptional<zod.ZodString>;
        area: zod.ZodOptional<zod.ZodEnum<{
            staged: "staged";
            worktree: "worktree";
            untracked: "untracked";
            all: "all";
        }>>;
        base: zod.ZodOptional<zod.ZodString>;
        context: zod.ZodOptional<zod.ZodNumber>;
        stat_only: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        files: zod.ZodArray<zod.ZodObject<{
            kind: zod.ZodEnum<{
                binary: "binary";
                conflicted: "conflicted";
                unverified: "unverified";
                text: "text";
            }>;
            patch: zod.ZodOptional<zod.ZodString>;
            additions: zod.ZodNumber;
            deletions: zod.ZodNumber;
            path: zod.ZodString;
            bytesBase64: zod.ZodOptional<zod.ZodString>;
        }, zod_v4_core.$strip>>;
        totalFiles: zod.ZodNumber;
        truncated: zod.ZodBoolean;
        nextHunk: zod.ZodOptional<zod.ZodNumber>;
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

type ToolData<Name extends ToolName> = z.output<FilesystemTools[Name]['outputSchema']>;
/** A tool's result as the compact text, or the image, that a model should see. */
declare function formatToolResult<Name extends ToolName>(name: Name, result: ToolResult<ToolData<Name>>): FormattedResult;

interface CallOptions {
    signal?: AbortSignal | undefined;
}
/** `bytesBase64` is the exact path, when that is not UTF-8. */
interface NamedPath {
    path: string;
    bytesBase64?: string | undefined;
}
/** Relative to the workspace, with `/`. The root is `''`. A listed entry can be passed as it is. */
type WorkspacePath = string | NamedPath | {
    bytesBase64: string;
};

/**
 * A hint to look again. A path is a string unless it is not UTF-8. With `rescan`, anything may have changed.
 * `unavailable` is the last event.
 */
type WatchEvent = {
    kind: 'changed';
    paths: (string | {
        path: string;
        bytesBase64: string;
    })[];
    rescan: boolean;
} | {
    kind: 'unavailable';
    reason: string;
};
interface Watch extends AsyncIterableIterator<WatchEvent> {
    /** Settles once every native watch is released. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}

type EntryType = (typeof ENTRY_TYPES)[number];

/** Plain JSON. Store it whole: every field is checked against the worktree's record. */
interface WorktreeBinding {
    readonly schemaVersion: 1;
    readonly id: string;
    /** The checkout. */
    readonly directory: string;
    /** The top of the working tree that it was made from. */
    readonly source: string;
    readonly gitDirectory: string;
    readonly baseCommit: string;
    readonly branch: string;
}
interface WorktreeCapture {
    /** From the base to the files on disk. It is empty if they are equal. */
    patch: Buffer;
    files: (NamedPath & {
        kind: 'added' | 'modified' | 'deleted' | 'type_changed';
    })[];
    /** SHA-256 of the patch. */
    digest: string;
}
interface Worktrees {
    create(source: string, options?: CallOptions & {
        base?: string | undefined;
    }): Promise<WorktreeBinding>;
    /** Verifies ownership, and resets nothing. */
    reopen(binding: WorktreeBinding, options?: CallOptions): Promise<WorktreeBinding>;
    list(options?: CallOptions): Promise<WorktreeBinding[]>;
    capture(binding: WorktreeBinding, options?: CallOptions): Promise<WorktreeCapture>;
    /** Refuses uncommitted work, unless it is exactly the capture that `capturedDigest` names or `force` is set. */
    remove(binding: WorktreeBinding, options?: CallOptions & {
        capturedDigest?: string | undefined;
        force?: boolean | undefined;
    }): Promise<void>;
    /** Waits for the calls under way. The worktrees stay. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
declare function openWorktrees(stateRoot: string, options?: CallOptions): Promise<Worktrees>;

interface WorkspaceOptions extends CallOptions {
    /** The host's own folders, which the workspace can neither see nor change. */
    stateRoot?: string | undefined;
    privatePaths?: readonly string[] | undefined;
    /** Needed to open a worktree, since that lies in `stateRoot`. */
    binding?: WorktreeBinding | undefined;
    /** An earlier `directoryIdentity`. */
    expectedIdentity?: string | undefined;
}
interface WorkspaceEntry extends NamedPath {
    kind: EntryType;
    ignored: boolean;
}
interface WorkspacePage {
    entries: WorkspaceEntry[];
    next: string | null;
}
type Content = {
    kind: 'text';
    content: string;
} | {
    kind: 'image';
    mimeType: string;
    data: string;
} | {
    kind: 'binary';
    size: number;
};
type FileCapture = (Content & {
    version: string;
    digest: string;
}) | {
    kind: 'absent';
} | {
    kind: 'changed';
} | {
    kind: 'unsupported';
};
interface WriteOutcome {
    bytesWritten: number;
    created: boolean;
    version: string;
    /** The whole old file, if it was text. */
    previousContent?: string | undefined;
}
type Versioned = CallOptions & {
    expectedVersion?: string | undefined;
};
interface Workspace {
    /** Tells this folder from a later one at the same path. */
    readonly directoryIdentity: string;
    /** Confines any tool to this workspace. It is plain JSON. */
    readonly context: {
        readonly cwd: string;
        readonly constraints: Readonly<Record<string, unknown>>;
    };
    /** Returns `workspace:v1:<uuid>`, and creates the marker if there is none. */
    prepareIdentity(options?: CallOptions): Promise<string>;
    list(path?: WorkspacePath, options?: CallOptions & {
        cursor?: string | null | undefined;
    }): Promise<WorkspacePage>;
    capture(path: WorkspacePath, options?: Versioned): Promise<FileCapture>;
    write(path: WorkspacePath, content: string | Uint8Array, options?: Versioned): Promise<WriteOutcome>;
    applyPatch(patch: string | Uint8Array, options?: CallOptions & {
        dryRun?: boolean | undefined;
    }): Promise<ToolData<'apply_patch'>>;
    /** Resolves once every later change is sure to be seen. */
    watch(path?: WorkspacePath, options?: CallOptions & {
        recursive?: boolean | undefined;
    }): Promise<Watch>;
    /** Closes its watches, and waits for the calls under way. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
declare function openWorkspace(directory: string, options?: WorkspaceOptions): Promise<Workspace>;

/**
 * What a call of a changing tool would do. It changes and holds nothing, and never throws.
 * Pass its token as `constraints.expectedPreview` to commit exactly that change.
 */
declare function previewToolCall(name: string, input: unknown, context: ToolContext): Promise<ToolResult<Preview>>;

/** The absolute path that a call is about, or `null` for an unknown tool or a call without one. */
declare function extractToolFilePath(toolName: string | undefined, args: unknown, cwd: string): string | null;
/** Every absolute path that a call uses, for approval policies. A malformed patch, which changes nothing, has none. */
declare function extractToolFilePaths(toolName: string | undefined, args: unknown, cwd: string): string[];

export { DEFAULT_DENIED_PATTERNS, FILE_ACCESS_RULES_KEY, FilesystemError, createFilesystemToolset, createMakaioIgnoreProvider, extractToolFilePath, extractToolFilePaths, filesystemToolset, formatToolResult, openWorkspace, openWorktrees, previewToolCall, readOnlyFilesystemToolset };
export type { CallOptions, Constraints, ErrorCode, FileAccessRuleProvider, FileAccessRules, FileCapture, FilesystemTools, FormattedResult, NamedPath, Preview, Tool, ToolContext, ToolData, ToolError, ToolMetadata, ToolName, ToolResult, Toolset, Watch, WatchEvent, Workspace, WorkspaceEntry, WorkspaceOptions, WorkspacePage, WorkspacePath, WorktreeBinding, WorktreeCapture, Worktrees, WriteOutcome };
