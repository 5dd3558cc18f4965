#!/usr/bin/env bash
# Makes the tests' certificates in the folder that is given: NAME.crt and NAME.key for alice and bob,
# whom `authority` has signed, and for mallory, whom `other` has.
set -euo pipefail
mkdir -p "$1"
cd "$1"

issue() {
    local name=$1
    shift
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 \
        -subj "/CN=$name" -keyout "$name.key" -out "$name.crt" "$@" 2>/dev/null
}

issue_node() {
    issue "$1" -CA "$2.crt" -CAkey "$2.key" \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$1${3:-}"
}

issue other
issue authority
issue_node alice authority ,IP:127.0.0.1
issue_node bob authority
issue_node mallory other ,IP:127.0.0.1
