"""Fall back to installed system fonts for characters that Matplotlib's default font lacks."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress

import matplotlib
from matplotlib import font_manager

MISSING_GLYPH_WARNING = re.compile(r"Glyph (\d+) .*missing from")


def render_with_font_fallback[Result](render_fn: Callable[[], Result]) -> tuple[Result, list[str]]:
    """Return the result of `render_fn` and the characters that no font has. Retry once if glyphs are missing."""
    result, missing_code_points = _capture_missing_glyphs(render_fn)
    if missing_code_points and (families := _register_fallback_fonts(missing_code_points)):
        with matplotlib.rc_context({"font.family": [*matplotlib.rcParams["font.family"], *families]}):
            result, missing_code_points = _capture_missing_glyphs(render_fn)
    return result, list(map(chr, sorted(missing_code_points)))


def _capture_missing_glyphs[Result](render_fn: Callable[[], Result]) -> tuple[Result, set[int]]:
    """Return the result of `render_fn` and the code points in its missing-glyph warnings. Show other warnings."""
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.filterwarnings("always", MISSING_GLYPH_WARNING.pattern)
        result = render_fn()
    code_points = set()
    for warning in caught_warnings:
        if match := MISSING_GLYPH_WARNING.match(str(warning.message)):
            code_points.add(int(match[1]))
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    return result, code_points


def _register_fallback_fonts(code_points: set[int]) -> list[str]:
    """Register system fonts that cover `code_points` with Matplotlib, and return their family names."""
    families, uncovered = [], set(code_points)
    # Matplotlib's cached font list omits fonts installed after the cache was built, so scan the system.
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # unreadable or non-scalable font
            font = font_manager.get_font(path)
            if covered := uncovered & font.get_charmap().keys():
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                uncovered -= covered
    return families
