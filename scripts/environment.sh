# Sourced by the other scripts, in the project's root: builds $venv from uv.lock.

uv_version=0.13.15
venv=${STEWARD_TEST_VENV:-.venv}

fail() {
    echo "$1" >&2
    exit 1
}

find_python() {
    for name in ${PYTHON:-python3 python python3.14 python3.13 python3.12 python3.11}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$name" -c 'import sys; print(sys.executable)'
            return
        fi
    done
    fail "Steward needs Python 3.11 or newer, and found: $("${PYTHON:-python3}" --version 2>&1 | head -n 1). Install one, or name it in PYTHON."
}

install_uv() {
    echo "Installing uv $uv_version into $uv_home" >&2
    pip_python=$python
    if ! "$python" -m pip --version >/dev/null 2>&1; then
        "$python" -m venv "$uv_home/pip" >&2 ||
            fail "This Python has neither pip nor venv. On Debian or Ubuntu: apt install python3-venv"
        pip_python=$uv_home/pip/bin/python
    fi
    PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 PIP_ROOT_USER_ACTION=ignore "$pip_python" -m pip install --quiet \
        --disable-pip-version-check --upgrade --target "$uv_home" "uv==$uv_version" >&2
}

wanted=$(cksum <uv.lock)
if [ "$(cat "$venv/steward-lock" 2>/dev/null)" != "$wanted" ] || [ ! -x "$venv/bin/python" ]; then
    python=$(find_python) || exit 1
    uv_home=$PWD/.uv_cache/uv-$uv_version
    [ -x "$uv_home/bin/uv" ] || install_uv
    echo "Building $venv from uv.lock" >&2
    # The system's certificates, because a company's proxy is trusted only there.
    UV_PROJECT_ENVIRONMENT=$venv VIRTUAL_ENV='' "$uv_home/bin/uv" sync --quiet --frozen --all-extras \
        --no-install-project --compile-bytecode --system-certs --python "$python"
    echo "$wanted" >"$venv/steward-lock"
fi
