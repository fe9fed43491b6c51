// Usage: node bench/chart.js RESULTS.json > docs/speed.svg
// Draws the headline cases from the output of `npm run bench -- --json RESULTS.json`, each against its fastest peer.

import fs from 'node:fs';

const HEADLINES = [
  'read 4 KB',
  'read 10 MB',
  'edit 50 KB',
  'patch 1 file',
  'list large',
  'live glob large',
  'live find large',
  'grep large, rare literal',
  'grep large, rare literal, repeated',
  'live grep large, rare literal, beside fff',
  'status large, 25 changed',
  'live status large, 25 changed',
  'create a worktree, medium',
  'checkpoint large, first, of a clean checkout',
  'checkpoint large, 25 files changed, live',
];
const [LEFT, WIDTH, ROW] = [290, 290, 26];

const results = JSON.parse(fs.readFileSync(process.argv[2], 'utf8')).filter(({ target }) => target !== null);
const bars = HEADLINES.map(
  (name) => results.filter((row) => row.name === name).sort((one, other) => one.ratio - other.ratio)[0],
);
const scale = WIDTH / Math.max(...bars.map(({ ratio }) => ratio));
const height = ROW * (bars.length + 1) + 14;

const shapes = bars.map(({ name, peer, ratio }, index) => {
  const [top, length] = [ROW * index + 12, Math.round(ratio * scale)];
  return `<text x="${LEFT - 10}" y="${top + 13}" text-anchor="end">${name}</text>
<rect x="${LEFT}" y="${top}" width="${length}" height="18" fill="#2f6fbd"/>
<text x="${LEFT + length + 8}" y="${top + 13}">${ratio.toFixed(1)}x ${peer}</text>`;
});
const even = Math.round(LEFT + scale);
console.log(`<svg xmlns="http://www.w3.org/2000/svg" width="740" height="${height}" font-family="sans-serif" font-size="13" fill="#222">
<title>How many times faster than each peer</title>
<rect width="740" height="${height}" fill="#fff"/>
${shapes.join('\n')}
<line x1="${even}" y1="6" x2="${even}" y2="${height - 26}" stroke="#222" stroke-dasharray="3"/>
<text x="${even}" y="${height - 10}" text-anchor="middle">the peer's speed</text>
</svg>`);
