// Writes js/generated.ts from what the addon declares, so that tsc can hold the shim against the Rust types.

import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const union = (members) => [...new Set(members)].join(' | ');

/** The TS type for the JSON Schema that schemars writes. An optional field is left out, and is never null. */
function typeOf(schema, isOptional = false) {
  const kept = (members) => members.filter((member) => !isOptional || member !== 'null');
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return union(kept(choices.map((choice) => typeOf(choice))));
  if (schema.enum || 'const' in schema)
    return union(kept((schema.enum ?? [schema.const]).map((value) => JSON.stringify(value))));
  return union(kept([schema.type].flat().map((type) => plainTypeOf(type, schema))));
}

function plainTypeOf(type, { items, properties = {}, required = [] }) {
  if (type === 'array') return `Array<${typeOf(items)}>`;
  if (type === 'integer') return 'number';
  if (type !== 'object') return type;
  const fields = Object.entries(properties).map(([name, field]) =>
    required.includes(name) ? `${name}: ${typeOf(field)}` : `${name}?: ${typeOf(field, true)} | undefined`,
  );
  return fields.length === 0 ? 'Record<never, never>' : `{ ${fields.join('; ')} }`;
}

const [addon, file] = process.argv.slice(2);
const { operations, types, constants } = JSON.parse(createRequire(import.meta.url)(addon).declarations());
const lines = [
  '// Generated from src/ by `npm run build`.',
  '',
  ...[...constants, ...operations.flatMap(([, { constants }]) => constants)].map(
    ([name, value]) => `export const ${name} = ${JSON.stringify(value)} as const;`,
  ),
  ...Object.entries(types).map(([name, schema]) => `export type ${name} = ${typeOf(schema)};`),
  'export interface Operations {',
  ...operations.map(
    ([name, { input, output }]) => `  ${name}: {\n    input: ${typeOf(input)};\n    output: ${typeOf(output)};\n  };`,
  ),
  '}',
];
writeFileSync(file, `${lines.join('\n')}\n`);
