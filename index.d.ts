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
interface Operations {
    read_file: {
        input: {
            encoding?: "utf-8" | "base64" | undefined;
            limit?: number | undefined;
            offset?: number | undefined;
            path: string;
        };
        output: {
            content: string;
            path: string;
            size: number;
            totalLines?: number | undefined;
            truncated: boolean;
        };
    };
    read_page: {
        input: {
            cursor?: string | undefined;
            encoding?: string | undefined;
            limit?: number | undefined;
            line_numbers?: boolean | undefined;
            offset?: number | undefined;
            path: string;
            start_line?: number | undefined;
        };
        output: {
            content: string;
            digest: string;
            invalidBytes?: boolean | undefined;
            lineCount?: number | undefined;
            next: string | null;
            offset: number;
            partialLine?: boolean | undefined;
            path: string;
            returnedLines: number;
            size: number;
            totalLines: number;
        };
    };
    read_image: {
        input: {
            part?: number | undefined;
            path: string;
        };
        output: {
            data: string;
            height: number;
            mimeType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
            original?: {
                height: number;
                size: number;
                width: number;
            } | undefined;
            part?: number | undefined;
            parts?: number | undefined;
            path: string;
            size: number;
            width: number;
        };
    };
    list_directory: {
        input: {
            includeHidden?: boolean | undefined;
            path: string;
            pattern?: string | undefined;
            recursive?: boolean | undefined;
        };
        output: {
            entries: Array<{
                name: string;
                path: string;
                size?: number | undefined;
                type: "file" | "directory" | "symlink" | "other";
            }>;
            path: string;
            totalCount: number;
        };
    };
    glob_files: {
        input: {
            case_insensitive?: boolean | undefined;
            cwd?: string | undefined;
            exclude?: Array<string> | undefined;
            follow_symlinks?: boolean | undefined;
            include_hidden?: boolean | undefined;
            include_ignored?: boolean | undefined;
            limit?: number | undefined;
            offset?: number | undefined;
            pattern: string;
            sort?: "path" | "modified" | undefined;
            type?: "file" | "directory" | "any" | undefined;
        };
        output: {
            note?: string | undefined;
            paths: Array<string>;
            skipped?: Array<{
                path: string;
                reason: string;
            }> | undefined;
            totalFiles?: number | undefined;
            totalIsLowerBound?: boolean | undefined;
            totalMatches: number;
            truncated: boolean;
        };
    };
    grep_files: {
        input: {
            case_insensitive?: boolean | undefined;
            context?: number | undefined;
            encoding?: string | undefined;
            exclude?: Array<string> | undefined;
            follow_symlinks?: boolean | undefined;
            glob?: string | undefined;
            include_hidden?: boolean | undefined;
            include_ignored?: boolean | undefined;
            limit?: number | undefined;
            literal?: boolean | undefined;
            mode?: "lines" | "files" | undefined;
            multiline?: boolean | undefined;
            offset?: number | undefined;
            path?: string | undefined;
            pattern: string;
        };
        output: {
            files?: Array<{
                count: number;
                file: string;
            }> | undefined;
            matches: Array<{
                after?: Array<string> | undefined;
                before?: Array<string> | undefined;
                clipped?: boolean | undefined;
                file: string;
                line: number;
                text: string;
            }>;
            note?: string | undefined;
            skipped?: Array<{
                path: string;
                reason: string;
            }> | undefined;
            totalFiles?: number | undefined;
            totalIsLowerBound?: boolean | undefined;
            totalMatches: number;
            truncated: boolean;
        };
    };
    find_files: {
        input: {
            include_ignored?: boolean | undefined;
            limit?: number | undefined;
            path?: string | undefined;
            query: string;
            type?: "file" | "directory" | "any" | undefined;
        };
        output: {
            note?: string | undefined;
            paths: Array<string>;
            skipped?: Array<{
                path: string;
                reason: string;
            }> | undefined;
            totalFiles?: number | undefined;
            totalIsLowerBound?: boolean | undefined;
            totalMatches: number;
            truncated: boolean;
        };
    };
    git_status: {
        input: {
            limit?: number | undefined;
            offset?: number | undefined;
            path?: string | undefined;
        };
        output: {
            branch: string | null;
            entries: Array<{
                area: "staged" | "worktree" | "untracked";
                bytesBase64?: string | undefined;
                kind: "added" | "modified" | "deleted" | "type_changed" | "conflicted" | "unverified";
                path: string;
            }>;
            head: string | null;
            note?: string | undefined;
            root: string;
            skipped?: Array<{
                path: string;
                reason: string;
            }> | undefined;
            totalCount: number;
            truncated: boolean;
        };
    };
    git_diff: {
        input: {
            area?: "staged" | "worktree" | "untracked" | "all" | undefined;
            base?: string | undefined;
            bytesBase64?: string | undefined;
            context?: number | undefined;
            hunk_offset?: number | undefined;
            limit?: number | undefined;
            offset?: number | undefined;
            path?: string | undefined;
            stat_only?: boolean | undefined;
        };
        output: {
            files: Array<{
                additions: number;
                bytesBase64?: string | undefined;
                deletions: number;
                kind: "text" | "binary" | "conflicted" | "unverified";
                patch?: string | undefined;
                path: string;
            }>;
            nextHunk?: number | undefined;
            note?: string | undefined;
            skipped?: Array<{
                path: string;
                reason: string;
            }> | undefined;
            totalFiles: number;
            truncated: boolean;
        };
    };
    write_file: {
        input: {
            append?: boolean | undefined;
            content: string;
            createDirectories?: boolean | undefined;
            path: string;
        };
        output: {
            bytesWritten: number;
            created: boolean;
            path: string;
        };
    };
    edit_file: {
        input: {
            dry_run?: boolean | undefined;
            encoding?: string | undefined;
            expected_digest?: string | undefined;
            new_string: string;
            old_string: string;
            path: string;
            replace_all?: boolean | undefined;
        };
        output: {
            diff?: string | undefined;
            digest: string;
            matchedVia: "exact" | "whitespace";
            path: string;
            previousDigest?: string | undefined;
            replacements: number;
            startLine: number;
            truncated?: boolean | undefined;
        };
    };
    apply_patch: {
        input: {
            dry_run?: boolean | undefined;
            encoding?: string | undefined;
            patch: string;
        };
        output: {
            files: Array<{
                action: "added" | "updated" | "deleted" | "moved";
                additions: number;
                deletions: number;
                from?: string | undefined;
                hunkLines?: Array<number> | undefined;
                path: string;
            }>;
            truncated?: boolean | undefined;
        };
    };
    replace_in_files: {
        input: {
            case_insensitive?: boolean | undefined;
            dry_run?: boolean | undefined;
            exclude?: Array<string> | undefined;
            expected_count?: number | undefined;
            glob?: string | undefined;
            path?: string | undefined;
            pattern: string;
            regex?: boolean | undefined;
            replacement: string;
            whole_word?: boolean | undefined;
        };
        output: {
            diff?: string | undefined;
            files: Array<{
                path: string;
                replacements: number;
            }>;
            note?: string | undefined;
            skipped?: Array<{
                path: string;
                reason: string;
            }> | undefined;
            totalReplacements: number;
            truncated?: boolean | undefined;
        };
    };
    move_file: {
        input: {
            destination: string;
            source: string;
        };
        output: {
            destination: string;
            source: string;
        };
    };
    delete_file: {
        input: {
            path: string;
        };
        output: {
            path: string;
        };
    };
    delete_path: {
        input: {
            dry_run?: boolean | undefined;
            path: string;
            recursive?: boolean | undefined;
        };
        output: {
            directories: number;
            files: number;
            path: string;
        };
    };
    workspace_open: {
        input: {
            binding?: {
                baseCommit: string;
                branch: string;
                directory: string;
                gitDirectory: string;
                id: string;
                schemaVersion: number;
                source: string;
            } | undefined;
            checkpoints: {
                maxAgeDays: number;
                maxBytes: number;
                maxFileSize: number;
            };
            directory: string;
            expectedIdentity?: string | undefined;
            privatePaths: Array<string>;
            stateRoot?: string | undefined;
        };
        output: {
            config: {
                directory: string;
                identity: string;
                privatePaths: Array<string>;
            };
            handle: number;
        };
    };
    workspace_identity: {
        input: Record<never, never>;
        output: string;
    };
    workspace_list: {
        input: {
            cursor?: string | undefined;
            path: {
                bytesBase64?: string | undefined;
                path?: string | undefined;
            };
        };
        output: {
            entries: Array<{
                bytesBase64?: string | undefined;
                ignored: boolean;
                kind: "file" | "directory" | "symlink" | "other";
                path: string;
            }>;
            next: string | null;
        };
    };
    workspace_capture: {
        input: {
            expectedVersion?: string | undefined;
            path: {
                bytesBase64?: string | undefined;
                path?: string | undefined;
            };
        };
        output: {
            content: string;
            digest: string;
            kind: "text";
            version: string;
        } | {
            data: string;
            digest: string;
            kind: "image";
            mimeType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
            version: string;
        } | {
            digest: string;
            kind: "binary";
            size: number;
            version: string;
        } | {
            kind: "absent";
        } | {
            kind: "changed";
        } | {
            kind: "unsupported";
        };
    };
    workspace_write: {
        input: {
            content: string;
            expectedVersion?: string | undefined;
            isText: boolean;
            path: {
                bytesBase64?: string | undefined;
                path?: string | undefined;
            };
        };
        output: {
            bytesWritten: number;
            created: boolean;
            previousContent?: string | undefined;
            version: string;
        };
    };
    workspace_patch: {
        input: {
            dry_run?: boolean | undefined;
            encoding?: string | undefined;
            patch: string;
        };
        output: {
            files: Array<{
                action: "added" | "updated" | "deleted" | "moved";
                additions: number;
                deletions: number;
                from?: string | undefined;
                hunkLines?: Array<number> | undefined;
                path: string;
            }>;
            truncated?: boolean | undefined;
        };
    };
    checkpoint_create: {
        input: {
            handle: number;
            label?: string | undefined;
        };
        output: {
            createdAt: number;
            id: string;
            label: string | null;
            notCaptured: Array<{
                bytesBase64?: string | undefined;
                path: string;
                reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path";
            }>;
        };
    };
    checkpoint_list: {
        input: {
            handle: number;
        };
        output: Array<{
            createdAt: number;
            id: string;
            label: string | null;
            notCaptured: Array<{
                bytesBase64?: string | undefined;
                path: string;
                reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path";
            }>;
        }>;
    };
    checkpoint_changes: {
        input: {
            from: string;
            handle: number;
            paths?: Array<{
                bytesBase64?: string | undefined;
                path?: string | undefined;
            }> | undefined;
            statOnly: boolean;
            to?: string | undefined;
        };
        output: {
            files: Array<{
                action: "added" | "updated" | "deleted" | "moved";
                additions: number;
                bytesBase64?: string | undefined;
                deletions: number;
                path: string;
            }>;
            patch: string;
            skipped?: Array<{
                bytesBase64?: string | undefined;
                path: string;
                reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path";
            }> | undefined;
        };
    };
    checkpoint_take_back: {
        input: {
            dryRun: boolean;
            from: string;
            handle: number;
            paths?: Array<{
                bytesBase64?: string | undefined;
                path?: string | undefined;
            }> | undefined;
            redo: boolean;
            to?: string | undefined;
        };
        output: {
            files: Array<{
                action: "added" | "updated" | "deleted" | "moved";
                additions: number;
                bytesBase64?: string | undefined;
                deletions: number;
                path: string;
            }>;
            redo: string | null;
            skipped?: Array<{
                bytesBase64?: string | undefined;
                path: string;
                reason: "file_too_large" | "os_denied" | "special_file" | "content_changed" | "excluded" | "git_unsupported" | "protected_path";
            }> | undefined;
        };
    };
    checkpoint_forget: {
        input: {
            handle: number;
            id: string;
        };
        output: null;
    };
    checkpoint_progress: {
        input: {
            handle: number;
        };
        output: number;
    };
    index_open: {
        input: Record<never, never>;
        output: number;
    };
    index_build: {
        input: {
            handle: number;
            maxMemoryBytes: number;
            stateRoot?: string | undefined;
        };
        output: null;
    };
    index_status: {
        input: {
            handle: number;
        };
        output: {
            degraded: "watch_limit" | "memory_limit" | "unwatchable" | null;
            files: number;
            memoryBytes: number;
        };
    };
    watch_open: {
        input: {
            path: {
                bytesBase64?: string | undefined;
                path?: string | undefined;
            };
            recursive: boolean;
        };
        output: number;
    };
    watch_next: {
        input: {
            handle: number;
        };
        output: {
            kind: "changed";
            paths: Array<string | {
                bytesBase64: string;
                path: string;
            }>;
            rescan: boolean;
        } | {
            kind: "unavailable";
            reason: "aborted" | "absolute_glob" | "already_exists" | "ambiguous" | "binary" | "checkpoint_damaged" | "checkpoint_not_found" | "checkpoint_too_large" | "closed" | "conflict" | "content_changed" | "cross_device" | "denied_by_rule" | "directory_changed" | "disk_full" | "file_size_limit" | "file_too_large" | "git_unsupported" | "invalid_base" | "invalid_binding" | "invalid_context" | "invalid_cursor" | "invalid_encoding" | "invalid_glob" | "invalid_input" | "invalid_marker" | "invalid_patch" | "invalid_path" | "invalid_pattern" | "invalid_scope" | "io_error" | "is_directory" | "is_symlink" | "lone_surrogate" | "mount_point" | "nested_repository" | "no_match" | "not_a_directory" | "not_a_repository" | "not_an_image" | "not_empty" | "not_found" | "not_utf8" | "os_denied" | "out_of_memory" | "outcome_unknown" | "outside_scope" | "panic" | "parent_glob" | "parent_not_found" | "partly_deleted" | "private_path" | "protected_path" | "read_only" | "response_too_large" | "result_too_large" | "rules_unreadable" | "special_file" | "too_many_open_files" | "too_many_threads" | "uncommitted_work" | "unencodable" | "unsupported_mode" | "watch_limit" | "worktree_locked";
        };
    };
    release: {
        input: {
            handle: number;
        };
        output: null;
    };
    worktree_list: {
        input: {
            stateRoot: string;
        };
        output: Array<{
            baseCommit: string;
            branch: string;
            directory: string;
            gitDirectory: string;
            id: string;
            schemaVersion: number;
            source: string;
        }>;
    };
    worktree_create: {
        input: {
            base?: string | undefined;
            source: string;
            stateRoot: string;
        };
        output: {
            baseCommit: string;
            branch: string;
            directory: string;
            gitDirectory: string;
            id: string;
            schemaVersion: number;
            source: string;
        };
    };
    worktree_reopen: {
        input: {
            binding: {
                baseCommit: string;
                branch: string;
                directory: string;
                gitDirectory: string;
                id: string;
                schemaVersion: number;
                source: string;
            };
            stateRoot: string;
        };
        output: {
            baseCommit: string;
            branch: string;
            directory: string;
            gitDirectory: string;
            id: string;
            schemaVersion: number;
            source: string;
        };
    };
    worktree_capture: {
        input: {
            binding: {
                baseCommit: string;
                branch: string;
                directory: string;
                gitDirectory: string;
                id: string;
                schemaVersion: number;
                source: string;
            };
            stateRoot: string;
        };
        output: {
            digest: string;
            files: Array<{
                bytesBase64?: string | undefined;
                kind: "added" | "modified" | "deleted" | "type_changed";
                path: string;
            }>;
        };
    };
    worktree_remove: {
        input: {
            binding: {
                baseCommit: string;
                branch: string;
                directory: string;
                gitDirectory: string;
                id: string;
                schemaVersion: number;
                source: string;
            };
            capturedDigest?: string | undefined;
            force?: boolean | undefined;
            stateRoot: string;
        };
        output: null;
    };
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
    /** Trees that can be read but not changed, inside or beside the allowed ones. */
    readonly readOnlyDirectories?: readonly string[] | undefined;
    readonly fileAccessRules?: FileAccessRules | undefined;
    /** The most bytes in a file that is read or written. */
    readonly maxFileSize?: number | undefined;
    /** The most bytes of JSON in an answer. */
    readonly maxResponseBytes?: number | undefined;
    /** A search may stop counting at this many matches, once its page is settled. */
    readonly maxCountedMatches?: number | undefined;
    /** A larger image is scaled to fit. */
    readonly maxImageSide?: number | undefined;
    readonly maxImageBytes?: number | undefined;
    /** `write_file` replaces only a file that has this SHA-256, and with `null` none. */
    readonly expectedDigest?: string | null | undefined;
    /** `write_file` keeps a file's BOM and its one kind of line ending. */
    readonly keepFileForm?: boolean | undefined;
    /** The token from `previewToolCall`. A change is made only if it is still exactly that one. */
    readonly expectedPreview?: string | undefined;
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
        start_line: zod.ZodOptional<zod.ZodNumber>;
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
        lineCount: zod.ZodOptional<zod.ZodNumber>;
        size: zod.ZodNumber;
        digest: zod.ZodString;
        partialLine: zod.ZodOptional<zod.ZodBoolean>;
        invalidBytes: zod.ZodOptional<zod.ZodBoolean>;
        next: zod.ZodNullable<zod.ZodString>;
    }, zod_v4_core.$strip>>;
    read_image: Tool<"read_image", zod.ZodObject<{
        path: zod.ZodString;
        part: zod.ZodOptional<zod.ZodInt>;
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
        original: zod.ZodOptional<zod.ZodObject<{
            width: zod.ZodNumber;
            height: zod.ZodNumber;
            size: zod.ZodNumber;
        }, zod_v4_core.$strip>>;
        part: zod.ZodOptional<zod.ZodNumber>;
        parts: zod.ZodOptional<zod.ZodNumber>;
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
        totalFiles: zod.ZodOptional<zod.ZodNumber>;
        totalIsLowerBound: zod.ZodOptional<zod.ZodBoolean>;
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
        totalFiles: zod.ZodOptional<zod.ZodNumber>;
        totalIsLowerBound: zod.ZodOptional<zod.ZodBoolean>;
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
    find_files: Tool<"find_files", zod.ZodObject<{
        query: zod.ZodString;
        path: zod.ZodOptional<zod.ZodString>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        type: zod.ZodOptional<zod.ZodEnum<{
            file: "file";
            directory: "directory";
            any: "any";
        }>>;
        include_ignored: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        totalMatches: zod.ZodNumber;
        totalFiles: zod.ZodOptional<zod.ZodNumber>;
        totalIsLowerBound: zod.ZodOptional<zod.ZodBoolean>;
        truncated: zod.ZodBoolean;
        paths: zod.ZodArray<zod.ZodString>;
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
    replace_in_files: Tool<"replace_in_files", zod.ZodObject<{
        pattern: zod.ZodString;
        replacement: zod.ZodString;
        path: zod.ZodOptional<zod.ZodString>;
        glob: zod.ZodOptional<zod.ZodString>;
        exclude: zod.ZodOptional<zod.ZodArray<zod.ZodString>>;
        regex: zod.ZodOptional<zod.ZodBoolean>;
        whole_word: zod.ZodOptional<zod.ZodBoolean>;
        case_insensitive: zod.ZodOptional<zod.ZodBoolean>;
        expected_count: zod.ZodOptional<zod.ZodNumber>;
        dry_run: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        truncated: zod.ZodOptional<zod.ZodBoolean>;
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        files: zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            replacements: zod.ZodNumber;
        }, zod_v4_core.$strip>>;
        totalReplacements: zod.ZodNumber;
        diff: zod.ZodOptional<zod.ZodString>;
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
        start_line: zod.ZodOptional<zod.ZodNumber>;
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
        lineCount: zod.ZodOptional<zod.ZodNumber>;
        size: zod.ZodNumber;
        digest: zod.ZodString;
        partialLine: zod.ZodOptional<zod.ZodBoolean>;
        invalidBytes: zod.ZodOptional<zod.ZodBoolean>;
        next: zod.ZodNullable<zod.ZodString>;
    }, zod_v4_core.$strip>>;
    read_image: Tool<"read_image", zod.ZodObject<{
        path: zod.ZodString;
        part: zod.ZodOptional<zod.ZodInt>;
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
        original: zod.ZodOptional<zod.ZodObject<{
            width: zod.ZodNumber;
            height: zod.ZodNumber;
            size: zod.ZodNumber;
        }, zod_v4_core.$strip>>;
        part: zod.ZodOptional<zod.ZodNumber>;
        parts: zod.ZodOptional<zod.ZodNumber>;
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
        totalFiles: zod.ZodOptional<zod.ZodNumber>;
        totalIsLowerBound: zod.ZodOptional<zod.ZodBoolean>;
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
        totalFiles: zod.ZodOptional<zod.ZodNumber>;
        totalIsLowerBound: zod.ZodOptional<zod.ZodBoolean>;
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
    find_files: Tool<"find_files", zod.ZodObject<{
        query: zod.ZodString;
        path: zod.ZodOptional<zod.ZodString>;
        limit: zod.ZodOptional<zod.ZodNumber>;
        type: zod.ZodOptional<zod.ZodEnum<{
            file: "file";
            directory: "directory";
            any: "any";
        }>>;
        include_ignored: zod.ZodOptional<zod.ZodBoolean>;
    }, zod_v4_core.$strict>, zod.ZodObject<{
        skipped: zod.ZodOptional<zod.ZodArray<zod.ZodObject<{
            path: zod.ZodString;
            reason: zod.ZodString;
        }, zod_v4_core.$strip>>>;
        note: zod.ZodOptional<zod.ZodString>;
        totalMatches: zod.ZodNumber;
        totalFiles: zod.ZodOptional<zod.ZodNumber>;
        totalIsLowerBound: zod.ZodOptional<zod.ZodBoolean>;
        truncated: zod.ZodBoolean;
        paths: zod.ZodArray<zod.ZodString>;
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

interface AgentResult {
    content: FormattedResult[];
    isError: boolean;
}

interface JsonSchema {
    type: 'object';
    properties: Record<string, {
        type?: string;
        description?: string;
        [keyword: string]: unknown;
    }>;
    required?: string[];
    additionalProperties: false;
    [keyword: string]: unknown;
}
interface ToolDefinition {
    readonly name: string;
    readonly description: string;
    readonly inputSchema: JsonSchema;
    readonly readOnly: boolean;
}

type ToolData<Name extends ToolName> = z.output<FilesystemTools[Name]['outputSchema']>;
/** A tool's result as the compact text, or the image, that a model should see. */
declare function formatToolResult<Name extends ToolName>(name: Name, result: ToolResult<ToolData<Name>>): FormattedResult;

type EntryType = (typeof ENTRY_TYPES)[number];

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

interface CheckpointLimits {
    /** What this workspace's checkpoints may take. The default is 2 GiB. */
    maxBytes?: number | undefined;
    /** The default is 30. */
    maxAgeDays?: number | undefined;
    /** A larger file is not captured. The default is 512 MiB. */
    maxFileSize?: number | undefined;
}
type Summary = Operations['checkpoint_create']['output'];
interface Checkpoint extends Omit<Summary, 'createdAt'> {
    /** In ISO 8601. */
    createdAt: string;
}
interface CheckpointOptions extends CallOptions {
    label?: string | undefined;
    /** Called about ten times a second, and once at the end. */
    onProgress?: ((progress: {
        files: number;
    }) => void) | undefined;
}
interface PathOptions extends CallOptions {
    /** Only these files, and what lies in these folders. */
    paths?: readonly WorkspacePath[] | undefined;
}
interface ChangesOptions extends PathOptions {
    /** Without it, the disk. */
    to?: string | undefined;
    /** Leaves `patch` empty. */
    statOnly?: boolean | undefined;
}
interface RestoreOptions extends PathOptions {
    dryRun?: boolean | undefined;
    /** With `false`, what it replaces is not saved first, and is gone for good. That needs no free space. */
    redo?: boolean | undefined;
}
type CheckpointChanges = Operations['checkpoint_changes']['output'];
type RestoreOutcome = Operations['checkpoint_take_back']['output'];
interface CheckpointCalls {
    /** Saves every file that is not ignored, whoever wrote it. */
    checkpoint(options?: CheckpointOptions): Promise<Checkpoint>;
    /** This workspace's, oldest first. */
    checkpoints(options?: CallOptions): Promise<Checkpoint[]>;
    changes(from: string, options?: ChangesOptions): Promise<CheckpointChanges>;
    /** Makes the disk as it was then. Restoring `redo` takes that back. */
    restore(id: string, options?: RestoreOptions): Promise<RestoreOutcome>;
    /** Takes back only what changed between the two, and keeps later work. */
    undo(from: string, to: string, options?: RestoreOptions): Promise<RestoreOutcome>;
    forget(id: string, options?: CallOptions): Promise<void>;
}

type IndexStatus = Operations['index_status']['output'];
interface IndexOptions extends CallOptions {
    /** Called about ten times a second, and once when the index is ready. */
    onProgress?: ((progress: {
        files: number;
    }) => void) | undefined;
    /** Past this, further files are read and further folders listed by each call. The default is 1 GiB. */
    maxMemoryBytes?: number | undefined;
}
/** Its fields are as of the moment that it became ready. */
interface LiveIndex extends Readonly<IndexStatus> {
    /** The same fields, as they are now. */
    status(): Promise<IndexStatus>;
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}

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
    checkpoints?: CheckpointLimits | undefined;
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
interface Workspace extends CheckpointCalls {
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
    /** Makes the folder live: searches, listings and git calls in it then answer from memory, and are never stale. */
    index(options?: IndexOptions): Promise<LiveIndex>;
    /** Closes its watches and indexes, and waits for the calls under way. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
declare function openWorkspace(directory: string, options?: WorkspaceOptions): Promise<Workspace>;

interface ApprovalRequest {
    name: string;
    input: Record<string, unknown>;
    files: Preview['files'];
    /** The call's own. Once it is aborted, the answer no longer counts. */
    signal: AbortSignal | undefined;
}
interface AgentOptions {
    /** The scope. The first is the working directory. Either this or `workspace` is required. */
    directories?: readonly string[] | undefined;
    workspace?: Workspace | undefined;
    readOnlyDirectories?: readonly string[] | undefined;
    /** By default, all but `read_file` and `delete_file`. */
    tools?: readonly ToolName[] | undefined;
    readOnly?: boolean | undefined;
    /** `true` commits exactly the change shown. `false` or a string refuses it, and the model is told the string. */
    approve?: ((request: ApprovalRequest) => boolean | string | Promise<boolean | string>) | undefined;
    maxResponseBytes?: number | undefined;
    maxImageSide?: number | undefined;
    maxImageBytes?: number | undefined;
    globalIgnorePath?: string | null | undefined;
}
interface AgentTools {
    readonly definitions: readonly ToolDefinition[];
    /** Takes any name and input, and never throws or rejects. */
    call(name: string, input: unknown, options?: {
        signal?: AbortSignal | undefined;
    }): Promise<AgentResult>;
}
/** File tools for any model, with a scope, the deny rules and limits all set. */
declare function createAgentTools(options: AgentOptions): Promise<AgentTools>;

/**
 * What a call of a changing tool would do. It changes and holds nothing, and never throws.
 * Pass its token as `constraints.expectedPreview` to commit exactly that change.
 */
declare function previewToolCall(name: string, input: unknown, context: ToolContext): Promise<ToolResult<Preview>>;

/** The absolute path that a call is about, or `null` for an unknown tool or a call without one. */
declare function extractToolFilePath(toolName: string | undefined, args: unknown, cwd: string): string | null;
/** Every absolute path that a call uses, for approval policies. A malformed patch, which changes nothing, has none. */
declare function extractToolFilePaths(toolName: string | undefined, args: unknown, cwd: string): string[];

export { DEFAULT_DENIED_PATTERNS, FILE_ACCESS_RULES_KEY, FilesystemError, createAgentTools, createFilesystemToolset, createMakaioIgnoreProvider, extractToolFilePath, extractToolFilePaths, filesystemToolset, formatToolResult, openWorkspace, openWorktrees, previewToolCall, readOnlyFilesystemToolset };
export type { AgentOptions, AgentResult, AgentTools, ApprovalRequest, CallOptions, ChangesOptions, Checkpoint, CheckpointChanges, CheckpointLimits, CheckpointOptions, Constraints, ErrorCode, FileAccessRuleProvider, FileAccessRules, FileCapture, FilesystemTools, FormattedResult, IndexOptions, IndexStatus, JsonSchema, LiveIndex, NamedPath, Preview, RestoreOptions, RestoreOutcome, Tool, ToolContext, ToolData, ToolDefinition, ToolError, ToolMetadata, ToolName, ToolResult, Toolset, Watch, WatchEvent, Workspace, WorkspaceEntry, WorkspaceOptions, WorkspacePage, WorkspacePath, WorktreeBinding, WorktreeCapture, Worktrees, WriteOutcome };
