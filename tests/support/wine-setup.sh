#!/bin/bash
# wine-setup.sh   Make a Windows Python with planrunner's dependencies, and a Wine prefix to run it.
# Everything goes into the cache, and what is there already is kept.
# Needs micromamba, uv, wine and mingw-w64's gcc on PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/planrunner-tests
python=$cache/windows-python
venv=$cache/wine/venv
version=3.12
export WINEPREFIX=$cache/wine/prefix WINEDEBUG=-all
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' # no installers, no desktop entries
unset DISPLAY WAYLAND_DISPLAY

mkdir -p "$cache/wine"
exec 9>"$cache/wine/lock"; flock 9

if [ ! -f "$python/python.exe" ]; then
  rm -rf "$python"
  CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$python" --platform win-64 \
    --override-channels --channel conda-forge "python=$version"
fi

if [ "$here/wine-prng.c" -nt "$python/bcryptprimitives.dll" ]; then
  x86_64-w64-mingw32-gcc -shared -s -o "$python/bcryptprimitives.dll" "$here/wine-prng.c" -ladvapi32
fi

# A virtual environment, as users have: its python.exe is a launcher that starts the real one.
if [ ! -d "$WINEPREFIX" ] || [ ! -f "$venv/Scripts/python.exe" ]; then
  trap 'wineserver --kill || true' EXIT # the server of this prefix, and no other
  wine wineboot --init 9>&-
  wine winecfg -v win10 9>&-
  # A pipe, because under Wine Python cannot use every kind of file for its output.
  wine "$python/python.exe" -m venv --without-pip "Z:$venv" 9>&- </dev/null 2>&1 | cat
  wineserver --wait
fi

# Unlike pip, uv reads markers as Windows would, and so leaves out hip-python.
uv pip install --quiet --system-certs --python "$(command -v python)" --only-binary :all: \
  --python-platform x86_64-pc-windows-msvc --python-version "$version" \
  --target "$venv/Lib/site-packages" --requirements "$here/../../pyproject.toml"
