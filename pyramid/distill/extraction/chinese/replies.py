"""A short reply and the question before it, joined into what the speaker might have said in full."""

from __future__ import annotations

import re

from pyramid.distill.extraction.wordlists import CHINESE

# A longer reply is a sentence of its own, or a change of subject.
REPLY_CHARACTERS = 12

_GAP = re.compile(
    r"哪里|哪儿|哪个城市|哪座城市|哪家公司|哪一?[年天]|什么时候|什么地方|什么(?:名字|工作|专业|语言|颜色|运动|菜)?|哪|谁|多少|多大了?|几"
)
_NO_ANSWER = re.compile(CHINESE.any_of("non_answers", "questions", "evaluative"))
_OFFER = re.compile("我|需要|想|要|觉得|知道|问题|其他|别的|还有|明白|确定|好吗")


def in_full(question: str, reply: str) -> str | None:
    question = re.split("[，,]", question.replace("您", "你"))[-1].rstrip("？?。呢呀啊 ")
    question = re.sub("^(?:那么?|请问|对了)", "", question)
    if not question.startswith("你") or _OFFER.search(question) or reply.endswith(("？", "?")):
        return None
    claim = "我" + question[1:]
    answer = re.sub(r"[。！!.～~啊呀啦哦吧\s]+$", "", reply)
    owned = re.fullmatch(
        r"(?:[养有][了的啊]?|是的|对|嗯)[，,](?:养了|有)?([一两三四五][只个条辆台].{1,10})", answer
    )
    if owned and (verb := re.match("我.{0,2}?([养有])", claim)):
        return f"我{'养了' if verb[1] == '养' else '有'}{owned[1]}"
    if claim.endswith("吗"):
        return _closed(claim[:-1], re.split("[，,]", answer)[0])
    gap = _GAP.search(claim)
    if not gap or not 0 < len(answer) <= REPLY_CHARACTERS or _NO_ANSWER.search(answer) or "，" in answer:
        return None
    before, after = claim[: gap.start()], claim[gap.end() :]
    if gap[0] == "什么工作":
        return f"我的工作是{answer.removeprefix('做')}"
    if gap[0].startswith("多大"):
        return f"{before}{answer.removesuffix('岁')}岁"
    # The reply may repeat words on either side of the gap: 住在哪里 / 在杭州, 几个孩子 / 两个.
    answer = next(
        (answer[size:] for size in (3, 2, 1) if len(answer) > size and before.endswith(answer[:size])), answer
    )
    after = next((after[size:] for size in (3, 2, 1) if answer.endswith(after[:size])), after)
    return before + answer + after


def _closed(claim: str, answer: str) -> str | None:
    verb = re.match("(我(?:平时|现在|还|也)*)(.+)", claim)
    if not verb or not answer:
        return None
    if answer in CHINESE["yes"] or verb[2].startswith(answer):
        return claim
    if answer in CHINESE["no"] or (answer[0] in "不没" and verb[2].startswith(answer[1:])):
        done = verb[2].startswith("有") or "过" in verb[2] or verb[2].endswith("了")
        return verb[1].replace("还", "") + ("没" if done else "不") + verb[2].removesuffix("了")
    return None
