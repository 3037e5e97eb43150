import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

import jaxwalk as jw
from jaxwalk.report.page import CaptionedFigure, Section, render_report


@pytest.mark.parametrize(("network_name", "has_fallback_font"), [("犬.csv", False), ("\u2316.csv", True)])
def test_render_notes_missing_glyph_unless_fallback_font_exists(monkeypatch, network_name, has_fallback_font):
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [font_manager.findfont("STIXGeneral")])
    results = jw.Results({}, record={"network": network_name, "versions": {}})
    render_report(results, lambda: [Section("Heading", [CaptionedFigure("figure", Figure((1, 1)), "Caption")])])
    assert sum("No installed font" in note for note in results.notes) == (not has_fallback_font)
