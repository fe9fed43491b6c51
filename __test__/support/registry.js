import { z } from 'zod';

/** Does with a toolset what Makaio's `ToolRegistry` does. */
export class ToolRegistry {
  #tools = new Map();
  #provider;

  constructor(provider) {
    this.#provider = provider;
  }

  register(toolset) {
    for (const tool of Object.values(toolset.tools)) this.#tools.set(tool.metadata.name, tool);
    return this;
  }

  list() {
    return [...this.#tools.values()].map((tool) => ({
      ...tool.metadata,
      inputSchema: z.toJSONSchema(tool.inputSchema),
    }));
  }

  async execute(name, input, { contextOverrides }) {
    const tool = this.#tools.get(name);
    const parsed = tool.inputSchema.safeParse(input);
    if (!parsed.success) return { success: false, error: { code: 'VALIDATION_FAILED', message: parsed.error.message } };
    const context = { env: {}, platform: process.platform, ...contextOverrides };
    if (this.#provider) {
      const fileAccessRules = await this.#provider(context.cwd, context.constraints?.allowedDirectories);
      context.constraints = { ...context.constraints, fileAccessRules };
    }
    return tool.execute(parsed.data, context);
  }
}
