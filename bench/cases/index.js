// A case has a `name`, the ratio that it `targets` for each peer (null to only report it), and a `setUp` that returns:
// - `ours`, and a function for each peer, that do the same job;
// - `comparable`, which turns a result into a value that must be equal for all of them;
// - optionally `before`, which runs untimed ahead of every call.

import files from './files.js';

export default [...files];
