# Sets what every script needs: the folders `cache`, `target` and `venv`, the program `python`, and
# the Rust toolchain. Source it from the top of the checkout.
# shellcheck shell=sh disable=SC2034

cache="${XDG_CACHE_HOME:-$HOME/.cache}/davy"
venv="$cache/venv"
target="${CARGO_TARGET_DIR:-$cache/target}"
case $target in /*) ;; *) target="$PWD/$target" ;; esac
python="${PYTHON:-python3}"
PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"

pinned_rust=$(sed -n 's/^channel = "\(.*\)"$/\1/p' rust-toolchain.toml)

rust_version() {
    { rustc --version 2>/dev/null || true; } | cut -d' ' -f2
}

# rustup may have the pinned version under another name, such as `stable`, and would not use it.
# The choice is exported so that it holds outside the checkout too.
choose_toolchain() {
    for name in "$pinned_rust" $(rustup toolchain list 2>/dev/null | cut -d' ' -f1); do
        version=$(export RUSTUP_TOOLCHAIN="$name" RUSTUP_AUTO_INSTALL=0 && rust_version)
        if [ "$version" = "$pinned_rust" ]; then
            export RUSTUP_TOOLCHAIN="$name"
            return
        fi
    done
    # Running rustc lets rustup download the pinned version, if it may and can.
    if rustc --version >&2; then
        export RUSTUP_TOOLCHAIN="$pinned_rust"
    else
        RUSTUP_TOOLCHAIN=$(rustup default 2>/dev/null | cut -d' ' -f1 || true)
        export RUSTUP_TOOLCHAIN
    fi
}

if [ -z "${RUSTUP_TOOLCHAIN:-}" ] && command -v rustup >/dev/null; then
    choose_toolchain
fi

# Exits unless Python and Rust can build Davy. A later Rust can, but gives another measurement.
require_tools() {
    [ -z "${DAVY_TOOLS_CHECKED:-}" ] || return 0
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
        echo "Davy needs Python 3.10 or later. Install it, or name it in the variable PYTHON." >&2
        exit 1
    fi
    version=$(rust_version)
    remedy="With rustup, run 'rustup toolchain install $pinned_rust' and unset RUSTUP_TOOLCHAIN."
    oldest=$(printf '%s\n' "$pinned_rust" "${version:-0}" | sort -t. -k1,1n -k2,2n -k3,3n | head -1)
    if [ "$oldest" != "$pinned_rust" ] || ! command -v cargo >/dev/null; then
        echo "Building Davy needs Rust $pinned_rust, and found ${version:-none}. $remedy" >&2
        exit 1
    elif [ "$version" != "$pinned_rust" ]; then
        echo "warning: this is Rust $version, so the enclave will not have the measurement that" \
            "others get with Rust $pinned_rust. $remedy" >&2
    fi
    # The scripts that this one runs need not check, or warn, again.
    export DAVY_TOOLS_CHECKED=1
}
