#!/usr/bin/env bash
# Checks the page's JavaScript and its type annotations.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts=(transport/observatory_page/*.js transport/observatory_page/*.d.ts)

# A Node.js that is not Debian's does not look where Debian keeps modules.
export NODE_PATH=/usr/share/nodejs
eslint --no-eslintrc --format unix --config test/observatory/eslint.json transport/observatory_page
tsc --noEmit --allowJs --checkJs --strict --target es2020 --lib es2020,dom,dom.iterable \
    "${scripts[@]}"
