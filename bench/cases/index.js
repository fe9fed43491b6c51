// A case has a `name`, the ratio that it `targets` for each peer (null to only report it), and a `setUp` that returns:
// - `ours`, and a function for each peer, that do the same job;
// - `comparable`, which turns a result into a value that must be equal for all of them;
// - optionally `before`, which runs untimed ahead of every call, `tearDown`, and `notes` to print.

import agent from './agent.js';
import changes from './changes.js';
import checkpoints from './checkpoints.js';
import files from './files.js';
import git from './git.js';
import host from './host.js';
import live from './live.js';
import mcp from './mcp.js';
import search from './search.js';

const GROUPS = {
  'Reading, writing and listing': files,
  Searching: search,
  'With a live index': live,
  'Edits, patches and pages': changes,
  Git: git,
  'Worktrees and watches': host,
  Checkpoints: checkpoints,
  'Agent tools': agent,
  'The MCP server and the import': mcp,
};

export default Object.entries(GROUPS).flatMap(([group, cases]) => cases.map((one) => ({ ...one, group })));
