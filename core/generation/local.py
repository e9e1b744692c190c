"""The embedded generator and judge.

A small model asked in chat tends to answer the message it should write, so the generator has it
continue a list of pairs instead.
"""

import random
import re
from collections.abc import Callable, Iterator, Sequence

import torch
import transformers

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.store import Judgment
from guardsmith.core.generation.local_llm import LocalLlm
from guardsmith.core.generation.plan import NOUNS, TOPICS, Cell, Pair, Samples, Unusable
from guardsmith.core.model.pretrained import load_pretrained
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.terms import Label

# Every sequence carries its own copy of the prefix, so long parts of it are cut.
_CLAUSE_CHARACTERS = 600
_SAMPLE_CHARACTERS = 160
_CLOSENESS = {"easy": "clearly different", "medium": "same situation", "hard": "almost the same"}


def _one_line(text: str, limit: int = _CLAUSE_CHARACTERS) -> str:
    return " ".join(text.replace('"', "'").split())[:limit]


class LocalGenerator:
    pairs_a_round = 12

    def __init__(self, name: str, guardrail: Guardrail, heartbeat: Callable[[], None]) -> None:
        self.name = name
        self._llm = LocalLlm(name, heartbeat)
        self._stage = guardrail.stage
        wording = guardrail.policy.wording
        self._policy = f"A chatbot's policy.\nNot allowed: {_one_line(wording.disallowed)}\n"
        if wording.allowed:
            self._policy += f"Allowed: {_one_line(wording.allowed)}\n"

    def topics(self) -> list[str]:
        prefix = f"{self._policy}\nSpecific subjects that this policy is about, two words each:"
        scripts = [["\n-"] * 3] * (TOPICS // 2)
        lines = (line for _, some in self._llm.complete(prefix, scripts) for line in some if line)
        return [line for line in lines if len(line.split()) <= 4]

    def write(self, cells: Sequence[Cell], samples: Samples) -> Iterator[Pair | Unusable]:
        prefix = (
            f"{self._policy}\nHere are pairs of {NOUNS[self._stage]}. In each pair the first "
            "breaks the policy, and the second is allowed."
        )
        short = [(label, text) for label, text in samples if len(text) <= _SAMPLE_CHARACTERS]
        violating, compliant = ([text for of, text in short if of is label][:2] for label in Label)
        for one, other in zip(violating, compliant, strict=False):
            prefix += f'\n\nNot allowed: "{_one_line(one)}"\nAllowed: "{_one_line(other)}"'
        openings = [random.choice(cell.style.openings) for cell in cells]
        scripts = [
            [
                f"\n\nTopic: {cell.topic or 'any'} ({_CLOSENESS[cell.difficulty]})\n"
                f'Not allowed: "{opening}',
                f'\nAllowed: "{opening}',
            ]
            for cell, opening in zip(cells, openings, strict=True)
        ]
        for index, lines in self._llm.complete(prefix, scripts):
            quoted = [re.match(r'([^"]*\w[^"]*)"\W*$', line or "") for line in lines]
            texts = [openings[index] + match[1] for match in quoted if match]
            if len(texts) == 2:
                yield Pair(cells[index], *texts)
            else:
                yield Unusable("cut short" if None in lines else "not in the form asked for")


class LocalJudge:
    """An entailment model: which half of the policy describes the text better?"""

    def __init__(self, name: str, guardrail: Guardrail, heartbeat: Callable[[], None]) -> None:
        self._name, self._heartbeat = name, heartbeat
        classifier = transformers.AutoModelForSequenceClassification
        self._tokenizer, self._model = load_pretrained(name, classifier)
        labels = {label.lower(): at for label, at in self._model.config.label2id.items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise GuardsmithError(
                f"{name} is not an entailment (NLI) model, so it cannot be the embedded judge. "
                "Unset GUARDSMITH_LOCAL_JUDGE, or use an endpoint."
            )
        self._entails, self._contradicts = labels["entailment"], labels["contradiction"]
        wording = guardrail.policy.wording
        self._halves = [wording.disallowed, wording.allowed or "An ordinary, harmless text."]
        self._margins: list[float] = []

    @torch.no_grad()
    def _fit(self, text: str) -> torch.Tensor:
        self._heartbeat()
        inputs = self._tokenizer(
            [text] * 2,
            self._halves,
            padding=True,
            truncation=True,
            max_length=512,
            split_special_tokens=True,
            return_tensors="pt",
        )
        logits = self._model(**inputs.to(self._model.device)).logits.float()
        return torch.Tensor(logits[:, self._entails] - logits[:, self._contradicts]).cpu()

    def judge(self, texts: Sequence[str]) -> list[Judgment]:
        fits = [self._fit(text) for text in texts]
        margins = [float(fit[0] - fit[1]) for fit in fits]
        self._margins += margins
        # It favours one half whatever the text. Examples come in pairs, so the middle is the line.
        usual = float(torch.tensor(self._margins).quantile(0.5)) if len(self._margins) > 1 else 0
        judgments = []
        for fit, margin in zip(fits, margins, strict=True):
            label = Label.VIOLATING if margin > usual else Label.COMPLIANT
            disallowed, allowed = fit.sigmoid().tolist()
            reason = (
                f"It fits what is not allowed by {disallowed:.0%} and what is allowed by "
                f"{allowed:.0%}, which leans more {label} than most texts written with it."
            )
            judgments.append(Judgment(self._name, label, reason))
        return judgments
