// The page's CSS.
#pragma once

#include <string_view>

namespace isolates::detail::observing {

inline constexpr std::string_view page_style = R"css(
:root {
  color-scheme: light dark;
  --page: #f4f5f8;
  --card: #ffffff;
  --line: #e1e4ea;
  --text: #1b2130;
  --faint: #5f687a;
  --blue: #2b5fd9;
  --green: #0f7a4d;
  --amber: #9a5b00;
  --red: #c62a36;
  --violet: #7443c9;
}

@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117;
    --card: #171b24;
    --line: #2a303d;
    --text: #e4e8f0;
    --faint: #949db0;
    --blue: #79a4ff;
    --green: #4fd29a;
    --amber: #f0b44c;
    --red: #ff7b85;
    --violet: #b796f7;
  }
}

/* Elements */

* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--blue); outline-offset: 1px; }
h1, h2, h3, p, ul, dl, dd, figure, pre { margin: 0; padding: 0; }
ul { list-style: none; }
h2 { font-size: 14px; }
h3 { margin-top: 12px; font-size: 12px; color: var(--faint); }
pre { overflow-x: auto; font-size: 11px; color: var(--faint); }
dt, small { color: var(--faint); font-size: 12px; }

body {
  margin: 0;
  background: var(--page);
  color: var(--text);
  font: 13px/1.45 system-ui, sans-serif;
  font-variant-numeric: tabular-nums;
}

button, .button, input {
  padding: 5px 11px;
  border: 1px solid var(--line);
  border-radius: 7px;
  background: var(--card);
  color: inherit;
  font: inherit;
  text-decoration: none;
}

button { cursor: pointer; }
button:hover, .button:hover { border-color: var(--faint); }
button:disabled { opacity: 0.45; cursor: default; }
button[aria-pressed="true"] { border-color: var(--blue); color: var(--blue); }
button.danger { color: var(--red); }

button.link {
  padding: 0;
  border: 0;
  border-radius: 2px;
  background: none;
  font-weight: 600;
  text-align: inherit;
}

button.link:hover { color: var(--blue); text-decoration: underline; }

/* Layout */

header {
  display: flex;
  flex-wrap: wrap;
  gap: 8px 16px;
  align-items: center;
  padding: 10px 20px;
  border-bottom: 1px solid var(--line);
  background: var(--card);
}

h1 { font-size: 17px; }
h1 span { color: var(--faint); font-weight: 400; }
nav { display: flex; gap: 8px; margin-left: auto; }
#status { color: var(--tone, var(--faint)); }
#status::before { content: "\25cf\a0"; }

main {
  display: grid;
  grid-template-columns: minmax(0, 1fr) 340px;
  gap: 14px;
  align-items: start;
  padding: 16px 20px;
}

aside { display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px; }
aside .card { padding: 12px 14px; overflow-wrap: anywhere; }
.banner, #charts, #counters { grid-column: 1 / -1; }
.card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }

@media (max-width: 1279px) {
  main { grid-template-columns: minmax(0, 1fr); }
}

.banner, #stuck p {
  padding: 4px 12px;
  border: 1px solid var(--red);
  border-radius: 10px;
  background: color-mix(in srgb, var(--red) 9%, var(--card));
  overflow-wrap: anywhere;
}

#stuck { display: flex; flex: 1 1 0; gap: 8px; overflow-x: auto; white-space: nowrap; }

/* States */

.stuck, .lost { --tone: var(--red); }
.running, .live { --tone: var(--green); }
.ready { --tone: var(--blue); }
.paused, .restarting, .ending { --tone: var(--amber); }
.waiting { --tone: var(--violet); }
.idle { --tone: var(--faint); }
.alarming { color: var(--red); font-weight: 600; }
.faint { color: var(--faint); }

.badge {
  padding: 1px 8px;
  border-radius: 9px;
  background: color-mix(in srgb, var(--tone) 13%, transparent);
  color: var(--tone);
  font-size: 12px;
  white-space: nowrap;
}

/* Charts and counters */

#charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(200px, 1fr)); gap: 14px; }
figure { overflow: hidden; }
figcaption { display: grid; grid-template-columns: 1fr auto; padding: 10px 14px 0; }
figcaption b { grid-column: 1 / -1; font-size: 22px; }
svg { display: block; width: 100%; height: 48px; }
polygon { fill: var(--tone); opacity: 0.13; }
polyline { fill: none; stroke: var(--tone); stroke-width: 2; vector-effect: non-scaling-stroke; }

#counters { display: flex; flex-wrap: wrap; gap: 4px 26px; padding: 0 4px; }
#counters div { display: flex; gap: 7px; align-items: baseline; }
#counters dd { font-weight: 600; }

/* The table */

.tools, #filters { display: flex; flex-wrap: wrap; gap: 6px; align-items: center; }
.tools { padding: 10px 12px; }
#search { flex: 1 1 270px; background: var(--page); }
#filters button { padding: 3px 10px; border-radius: 13px; font-size: 12px; }
#pager span { margin-right: auto; color: var(--faint); }
.scrolls { overflow-x: auto; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: 5px 6px; border-bottom: 1px solid var(--line); white-space: nowrap; }
th { color: var(--faint); font-size: 12px; text-align: left; }
th:first-child, td:first-child { padding-left: 14px; }
th:last-child, td:last-child { padding-right: 14px; }
th[aria-sort] { color: var(--blue); }
th[aria-sort="ascending"] button::after { content: "\a0\2191"; }
th[aria-sort="descending"] button::after { content: "\a0\2193"; }
.number { text-align: right; }
th.number { min-width: 58px; }
td { overflow: hidden; text-overflow: ellipsis; }
/* These two take the room that the others leave, however long their texts are. */
.name-cell { width: 22%; min-width: 80px; max-width: 0; }
.group-cell { width: 9%; max-width: 0; }
td .link { max-width: 100%; overflow: hidden; text-overflow: ellipsis; vertical-align: bottom; }
td .link.faint { font-weight: 400; }
tr[data-action] { cursor: pointer; }
tr[data-action]:hover, tr.chosen { background: color-mix(in srgb, var(--blue) 8%, transparent); }

/* The side */

.feed { max-height: 230px; margin-top: 6px; padding: 3px; overflow-y: auto; }
ul.feed li + li { margin-top: 6px; padding-top: 6px; border-top: 1px solid var(--line); }
.spread { display: flex; gap: 8px; align-items: baseline; justify-content: space-between; }
.spread > :last-child { flex: none; }
#tree li { padding-top: 3px; }
#tree ul ul { margin-left: 5px; padding-left: 12px; border-left: 1px solid var(--line); }

#detail { border-color: var(--blue); }
#detail dl { display: grid; grid-template-columns: auto 1fr; gap: 2px 16px; margin-top: 8px; }
#detail dd { text-align: right; }
#detail .tools { padding: 12px 0 0; }
)css";

}  // namespace isolates::detail::observing
