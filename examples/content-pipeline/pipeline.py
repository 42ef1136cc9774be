"""Outline, then draft and title side by side, then shorten the draft only if it ran long."""

import asyncio

from router import Context

MAX_WORDS = 250


async def handle(ctx: Context) -> str:
    ctx.emit("Outlining the post")
    outline = await ctx.delegate("outliner", ctx.input)

    ctx.emit("Drafting the text and its title")
    brief = f"{ctx.input}\n\nOutline:\n{outline.content}"
    draft, titles = await asyncio.gather(ctx.delegate("drafter", brief), ctx.delegate("headline-writer", brief))

    words = len(draft.content.split())
    if words > MAX_WORDS:
        ctx.emit(f"The draft has {words} words, so the editor shortens it")
        draft = await ctx.delegate("editor", f"Cut this to {MAX_WORDS} words:\n\n{draft.content}")

    title = titles.content.strip().splitlines()[0].strip("#*- ")
    return f"# {title}\n\n{draft.content}"
