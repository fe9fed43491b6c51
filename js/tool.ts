import type { z } from 'zod';
import { call, type Request } from './channel.js';
import { isRecord, readContext, type ToolContext } from './context.js';
import { refusal, type ToolResult, toToolError } from './errors.js';
import { requireWellFormed } from './strings.js';

export interface ToolMetadata<Name extends string = string> {
  readonly name: Name;
  readonly description: string;
  readonly annotations: { readonly readOnly?: boolean; readonly destructive?: boolean };
}

export interface Tool<Name extends string, Input extends z.ZodType, Output extends z.ZodType> {
  readonly metadata: ToolMetadata<Name>;
  readonly inputSchema: Input;
  readonly outputSchema: Output;
  /** Never throws or rejects. */
  execute(input: z.input<Input>, context: ToolContext): Promise<ToolResult<z.output<Output>>>;
}

interface Definition<Name extends string, Input extends z.ZodObject, Output extends z.ZodType> {
  name: Name;
  description: string;
  effect: 'readOnly' | 'destructive';
  /** Schemas are built on first use, since building them all would take longer than the rest of the import. */
  input(): Input;
  output(): Output;
  /** The field that may be large. */
  payload?: keyof z.output<Input> & string;
  assemble?: Request<z.output<Output>>['assemble'];
}

const MOST_ISSUES_SHOWN = 5;

function parse(name: string, schema: z.ZodObject, input: unknown): Record<string, unknown> {
  let parsed = schema.safeParse(input);
  if (!parsed.success && isRecord(input)) {
    // Models send null for an optional field that they leave out.
    const isAbsent = (key: string) => input[key] === null && Object.hasOwn(schema.shape, key);
    parsed = schema.safeParse(Object.fromEntries(Object.entries(input).filter(([key]) => !isAbsent(key))));
  }
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, MOST_ISSUES_SHOWN).map(({ path, message, code }) => {
    const known = code === 'unrecognized_keys' ? ` (the keys are ${Object.keys(schema.shape).join(', ')})` : '';
    return `${path.join('.') || 'input'}: ${message.slice(0, 200)}${known}`;
  });
  throw refusal('VALIDATION_FAILED', 'invalid_input', `Invalid input for ${name}. ${issues.join('; ')}.`);
}

export function defineTool<const Name extends string, Input extends z.ZodObject, Output extends z.ZodType>(
  definition: Definition<Name, Input, Output>,
): Tool<Name, Input, Output> {
  const { name, description, effect, payload: payloadKey, assemble } = definition;
  let inputSchema: Input | undefined;
  let outputSchema: Output | undefined;
  const tool: Tool<Name, Input, Output> = {
    metadata: { name, description, annotations: { [effect]: true } },
    get inputSchema() {
      inputSchema ??= definition.input();
      return inputSchema;
    },
    get outputSchema() {
      outputSchema ??= definition.output();
      return outputSchema;
    },
    execute(unparsed, context) {
      try {
        const input = parse(name, tool.inputSchema, unparsed);
        for (const key in input) if (typeof input[key] === 'string') requireWellFormed(key, input[key]);
        const payload = payloadKey && (input[payloadKey] as string);
        if (payloadKey) input[payloadKey] = undefined;
        const isChange = effect === 'destructive';
        return call({ operation: name, input, payload, assemble, isChange }, readContext(context));
      } catch (thrown) {
        return Promise.resolve({ success: false, error: toToolError(thrown) });
      }
    },
  };
  return tool;
}
