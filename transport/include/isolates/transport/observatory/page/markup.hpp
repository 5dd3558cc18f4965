// The page's HTML. The style goes between its two parts, and the script after them.
#pragma once

#include <string_view>

namespace isolates::detail::observing {

inline constexpr std::string_view page_head = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Observatory</title>
<link rel="icon" href="data:,">
)html";

inline constexpr std::string_view page_body = R"html(
<header>
  <h1>isolates <span>observatory</span></h1>
  <p id="status" role="status">Connecting</p>
  <section id="stuck" aria-label="Stuck isolates" hidden></section>
  <nav aria-label="Actions">
    <button id="freeze" data-action="freeze" aria-pressed="false">Freeze</button>
    <a id="metrics" class="button">Metrics</a>
    <button id="trace" data-action="trace" title="Records 3 seconds for Perfetto">
      Record a trace
    </button>
  </nav>
</header>

<main>
  <p id="notice" class="banner" role="alert" hidden></p>
  <section id="charts" aria-label="Charts"></section>
  <dl id="counters"></dl>

  <section id="list" class="card" aria-label="Isolates">
    <div class="tools">
      <input id="search" type="search" aria-label="Search" aria-keyshortcuts="/"
             placeholder="Search by name, class, group or id  ( / )">
      <div id="filters" role="group" aria-label="Filters"></div>
    </div>
    <div class="scrolls">
      <table>
        <thead><tr id="columns"></tr></thead>
        <tbody id="rows"></tbody>
      </table>
    </div>
    <div id="pager" class="tools"></div>
  </section>

  <aside>
    <section id="detail" class="card" aria-label="Detail" tabindex="-1" hidden></section>
    <section class="card"><h2>Supervision</h2><div id="tree" class="feed"></div></section>
    <section class="card"><h2>Recent errors</h2><ul id="errors" class="feed"></ul></section>
    <section class="card"><h2>Dead letters</h2><ul id="letters" class="feed"></ul></section>
  </aside>
</main>
)html";

}  // namespace isolates::detail::observing
