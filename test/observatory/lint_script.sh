#!/usr/bin/env bash
# Checks the page's JavaScript and its type annotations. The line numbers are those of its header.
set -euo pipefail
cd "$(dirname "$0")/../.."

page=transport/include/isolates/transport/observatory/page
script=build/lint/script.js
mkdir -p "$(dirname $script)"
sed -e '1,/R"js($/s/.*//' -e '/^)js"$/,/R"js($/s/.*//' -e '/^)js";$/,$d' $page/script.hpp >$script

LC_ALL=C awk '
    /R"[a-z]+\(/ { size = 0 }
    { size += length + 1 }
    /^\)[a-z]+"/ && size > 16000 {
        print FILENAME ":" FNR ": this literal is too long for MSVC; split it in two"
        failed = 1
    }
    END { exit failed }' $page/*.hpp

# A Node.js that is not Debian's does not look where Debian keeps modules.
export NODE_PATH=/usr/share/nodejs
eslint --no-eslintrc --format unix --config test/observatory/eslint.json $script
tsc --noEmit --allowJs --checkJs --strict --target es2020 --lib es2020,dom,dom.iterable $script
