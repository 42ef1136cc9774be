"""The default table's custom strategy: skip the research when the task brings its own figures."""

import re

from router import RouterResult, State, Turn


def choose(state: State, call_count: int, last_result: Turn | None) -> RouterResult | None:
    if last_result is None:
        figures = len(re.findall(r"\d[\d,.]*", state.task))
        if figures >= 4:
            return RouterResult("analyst", reason=f"The task brings {figures} figures, so it needs no research.")
        return RouterResult("researcher", reason="The task brings few figures, so the facts come first.")
    if last_result.agent == "researcher":
        return RouterResult("analyst", reason="The research is in and needs interpreting.")
    if last_result.agent == "analyst":
        return RouterResult("writer", reason="The insights are ready to be written up.")
    return None
