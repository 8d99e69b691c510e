"""What the words round a formula say of it: that it is assumed, claimed, or not meant exactly."""

import re
from enum import Enum, auto

from gdew.notes.knowledge import Reach
from gdew.notes.sentences import PLACEHOLDER, Sentence


class Mood(Enum):
    STATED = auto()
    """No word says what the formula is."""
    CLAIMED = auto()
    RECALLED = auto()
    """A reason, after "since": claimed, and assumed for the rest of the sentence."""
    ASSUMED = auto()
    SUPPOSED = auto()
    """Assumed for this sentence only, after "if" or "for all"."""
    EXAMPLE = auto()

    @property
    def assumes(self) -> bool:
        return self in (Mood.ASSUMED, Mood.SUPPOSED, Mood.EXAMPLE)


def _words(text: str) -> str:
    return rf"\b(?:{'|'.join(part.strip() for part in text.split(','))})\b"


def _set(text: str) -> set[str]:
    return set(text.split())


_CUES = {
    Mood.EXAMPLE: _words("usually, often, commonly, typically, say, by default, such as, eg"),
    Mood.STATED: _words(r"(?:is|are) given by, as follows, (?<=\x2c )write"),
    Mood.CLAIMED: _words(
        r"then, hence, thus, therefore, so(?! that), consequently, it follows, implies, imply,"
        r"iff, we (?:\w+ )?(?:have|get|obtain|find|see|conclude|arrive|know|deduce),"
        r"one (?:has|gets), gives, giving, yields?, yielding, becomes, simplifies, reduces to,"
        r"equals, leads to, ie,"
        r"(?:solution|minimi[sz]er|maximi[sz]er|optimum|gradient|derivative|hessian)\b.*?\bis,"
        r"closed.form, equivalently, incrementally, (?:re)?written as, rewrite, unroll\w*,"
        r"achieves,"
        r"(?:show|shows|note|notice|observe|means|prove|recall|verify|check|fact) that,"
        r"satisfies"
    ),
    Mood.RECALLED: _words("since, because, using, as(?= @)"),
    Mood.ASSUMED: _words(
        r"let, letting, suppose, assume\w*, assuming, assumptions?, define[ds]?, defining,"
        r"denot\w+, set, setting, put, take, taking, choose, choosing, pick, fix, consider,"
        r"where, with, such that, st, subject to, instead, redefine, replac\w+, new, modif\w+,"
        r"alternatively, variant, updates?(?! rule), use, compute, initiali[sz]e, start\w*,"
        r"repeat, satisfying, here"
    ),
    Mood.SUPPOSED: _words(
        "if, for, when, whenever, given(?! by), unless, provided, as long as, at(?= @), from(?= @),"
        "until, while, case, exists?"
    ),
}
_CUE = re.compile("|".join(f"(?P<{mood.name}>{words})" for mood, words in _CUES.items()))

_LOOSE = re.compile(
    _words(
        r"not, cannot, \w+n.t, never, false, wrong\w*, mistak\w+, incorrect\w*, tempt\w+,"
        r"erroneous\w*, naive\w*, fails?, typo, contradict\w+, approx\w*, roughly,"
        r"asymptotic\w*, heuristic\w*, informal\w*, up to, ignor\w+, neglect\w*, drop\w*,"
        r"omit\w*, absorb\w*, discard\w*, abuse, rescal\w+, modulo, exists?, for some,"
        r"sufficiently, enough, small, large, whether, would,"
        r"(?:first|second|leading).order(?! condition), lineari[sz]\w+, taylor, convention,"
        r"units, with (?:high )?probability, in expectation, on average, almost, in the limit,"
        r"or(?= @), as @\d+ (?:grows|goes|tends), const\w* (?:factor|term)s?, proportional,"
        r"spot, bug, rounded, students?, (?:might|may) (?:think|expect|guess|hope)"
    )
    + r"|\?"
)
_TESTING = re.compile(
    _words(
        r"true or false, which of the\w*, quiz\w*, errat(?:um|a), misprints?, disprove,"
        r"(?:find|spot|locate|identify|correct|fix|contains?) (?:the|an?|one) "
        r"(?:error|mistake|bug|flaw|slip|typo)s?, what is wrong"
    )
)
_RETRACTING = re.compile(
    r"^\W*(?:(?:but|however|unfortunately|of course)\W+)?(?:this|that|which)(?: \w+){0,3}? "
    + _words(r"wrong, false, incorrect, mistake\w*, fails, not (?:true|correct|right|hold)")
)
_CONSTRAINING = re.compile(
    _words(
        r"skew, anti-?symmetric, idempotent, nilpotent, involut\w+, unitary, commut\w+,"
        r"(?:an?|orthogonal) (?:projection|projector|reflection|rotation|permutation),"
        r"perpendicular, cent(?:er|r)ed, standardi[sz]ed, whitened, one-hot, imaginary,"
        r"equals? (?:to )?(?:one|unity), (?:be|is|are) (?:an )?(?:even|odd|binary|normali[sz]ed)"
    )
)
_SOLVING = re.compile(
    _words(
        r"at (?:the|an?) (?:minim|maxim|optim|solution)\w*,"
        r"solv\w+, to zero, vanish\w*, want, need\w*, requir\w+, conditions?, constraints?,"
        r"must, stationar\w+, equations, fixed point, should, ensure, guarantee, only if, iff,"
        r"is called"
    )
)
_RESTRICTING = re.compile(
    _words(r"assum\w+, suppos\w+, restrict\w*, only, case, setting, consider, all, every, let")
)
_SWEEPING = re.compile(
    _words("throughout, unless (?:stated )?otherwise, from now on, henceforth, always")
)

_HARMLESS = re.compile(
    _words(
        r"(?:twice|\w+ times)(?= continuously| differentiable), full (?:column |row )?rank,"
        r"square(?= matri| and| invertible), one(?= has| gets), linearly independent"
    )
)
"""Phrases that every sampled value meets."""
_NEUTRAL = _set(
    """a all also an and any arbitrary are as assume assuming be becomes by claim clearly
    consequently consider constant constants continuous continuously corollary data define
    defined defines denote denoted differentiable dimensional distinct domain each equals
    every finally find fix fixed following follows for function functions further get given
    gives has have hence hold holds ie if implies in indeed independent index indices
    invertible is it known learning lemma let letting matrices matrix moreover non-singular
    non-zero nonsingular nonzero note now number numbers observe obtain obtained of on other
    over parameter parameters point points proof proposition put random rate real real-valued
    recall satisfying scalar scalars see sequence sequences set smooth so st step such suppose
    take that the then theorem therefore these this three thus to two unknown valued variable
    variables vector vectors we well well-defined when whenever where which with write yields

    again calculation check direct directly easily easy fact formula formulas here immediately
    important namely notice readily reads recalling remember says several simply some states
    straightforward their throughout together us useful verify was were will"""
)
_TOPICAL = _set(
    """because show shows since
    above activation after algorithm applying at average bias both bound can cauchy-schwarz
    chain closed closed-form coefficients column completing component components compute
    computing conjugate convexity coordinate coordinates cost covariance definition density
    derivative derivatives descent differentiating direction distributed
    distribution divergence dual entries entropy entry equivalently error euclidean examples
    expand expanding expansion expectation expected expression features first form from full
    gaussian generating geometric gradient hessian identity incrementally induction inequality
    initial input inputs integer integers iterate iterates iteration iterations its jacobian
    jensen kl labels lagrangian least likelihood linear linearly log-likelihood logistic loss
    mean method minimiser minimizer minimum model moment momentum multivariate newton noise
    norm normal objective observations one operator or output outputs partial penalty plugging
    posterior prior problem product property proximal quadratic rank rearranging recurrence
    recursion regression regularised regularized residual respect result ridge row rule s
    sample samples satisfies satisfy second series sides sigmoid simplifies size smoothness
    softmax solution square squared squares start starting steps substituting sum summing
    taking targets telescoping times total training triangle twice univariate unrolling update
    using value variance weights written wrt
    adagrad adam algebra apply backpropagation bayes bregman choose collecting combining comparator
    cross-entropy differentiate evaluating factoring fenchel hoeffding hölder identities keep lasso
    layer logit logarithm map maximum morrison moving nesterov online play polyak prediction
    quotient recursive related rewrite rewriting rmsprop sherman simplify simplifying substitute
    woodbury young"""
)


def moods(sentence: Sentence) -> list[Mood]:
    """The mood of each formula: that of the last cue before it, outside closed brackets."""
    found: list[Mood] = []
    stack = [Mood.STATED]
    marks = re.finditer(rf"{PLACEHOLDER.pattern}|[()⟨⟩]", sentence.text)
    done, main = 0, Mood.STATED
    for mark in marks:
        words = sentence.text[done : mark.start() + 1]
        done = mark.end()
        cues = [Mood[cue.lastgroup or ""] for cue in _CUE.finditer(words)]
        if mark[0][0] == "@" and sentence.formulas[len(found)].display:
            cues = [cue for cue in cues if cue is not Mood.EXAMPLE]
        if cues:
            stack[-1] = _last(cues, main)
            if len(stack) == 1 and Mood.CLAIMED in cues:
                main = Mood.CLAIMED
        if mark[0] in "(⟨":
            stack.append(Mood.EXAMPLE if stack[-1] is Mood.EXAMPLE else Mood.SUPPOSED)
        elif mark[0] in ")⟩":
            stack[1:] = stack[1:-1]
        else:
            if len(stack) == 1 and _concludes(sentence, len(found), words, stack[0], bool(cues)):
                stack[0] = main
            found.append(stack[-1])
    return found


def _last(cues: list[Mood], main: Mood) -> Mood:
    if Mood.EXAMPLE in cues:
        return Mood.EXAMPLE
    if cues[-1] is Mood.STATED and (main is Mood.CLAIMED or Mood.CLAIMED in cues):
        return Mood.CLAIMED
    return cues[-1]


def _concludes(sentence: Sentence, at: int, words: str, mood: Mood, cued: bool) -> bool:
    """Whether this is the main clause that follows a condition, as in "for all x, [formula]"."""
    formula = sentence.formulas[at]
    condition = re.search(
        r"\b(?:if|when|whenever|unless|provided|until)\W*(?:and only if\W*)?@", words
    )
    if mood not in (Mood.SUPPOSED, Mood.RECALLED) or condition or not formula.links:
        return False
    rest = sentence.text.partition(f"@{at}")[2]
    if any(cue.lastgroup == Mood.CLAIMED.name for cue in _CUE.finditer(rest)):
        return False
    if formula.display:
        return not any(earlier.display for earlier in sentence.formulas[:at]) and (
            not cued or not re.search(r"\b(?:for|for all|since|because|using)\W*@", words)
        )
    is_last = not any(later.links for later in sentence.formulas[at + 1 :])
    opens = re.match(r"(?:for|if|when|given|since|because)\b", sentence.text)
    return is_last and bool(opens) and not cued and words.strip(" @").endswith(",")


def loose_word(sentence: Sentence) -> str:
    """A word that may deny a formula, or allow it to be inexact."""
    found = _LOOSE.search(sentence.text)
    return found[0] if found else ""


def lasting_hedge(words: str) -> str:
    """Words that set the rest of a paragraph as a test, or give a symbol an algebraic property."""
    found = _TESTING.search(words) or _CONSTRAINING.search(words)
    return found[0] if found else ""


def retraction(sentence: Sentence | None) -> str:
    """The words with which a sentence takes back the one before it: "this is wrong"."""
    found = sentence and _RETRACTING.search(sentence.text)
    return found[0] if found else ""


def is_solving(sentence: Sentence) -> bool:
    return bool(_SOLVING.search(re.sub("⟨.*?⟩", "", sentence.text)))


def reach_of(sentence: Sentence, at_least: Reach) -> Reach:
    """How far an assumption that the sentence makes in words could reach."""
    if _SWEEPING.search(sentence.text):
        return "document"
    return "section" if _RESTRICTING.search(sentence.text) else at_least


def varying(sentence: Sentence) -> str:
    """The x of "as a function of x"."""
    match = re.search(r"(?:function of|density of|with respect to|wrt) @(\d+)", sentence.text)
    return sentence.formulas[int(match[1])].subject if match else ""


def is_tentative(sentence: Sentence, at: int) -> bool:
    """Whether a display may be a claim, although a word before it suggests an assumption."""
    before = sentence.text.partition(f"@{at}")[0]
    firm = _words(r"suppose, assum\w+, such that, subject to, st, if, satisf\w+")
    return (
        sentence.formulas[at].display
        and not sentence.formulas[at].directive
        and not re.search(rf"{firm}|(?:where|with|all|for)\W*$", before)
        and (at == 0 or not sentence.formulas[at - 1].display)
    )


def quantified(sentence: Sentence) -> list[str]:
    """The formulas that follow "for all"."""
    groups = re.findall(r"for (?:all|every|any|each)\b[^@.]*((?:@\d+\W*(?:and )?)+)", sentence.text)
    return [sentence.formulas[int(n)].text for group in groups for n in PLACEHOLDER.findall(group)]


def suggests_change(sentence: Sentence) -> bool:
    return bool(re.search(_words("updates?, becomes, with, now, step, iterat\\w+"), sentence.text))


def draws_conclusion(sentence: Sentence) -> bool:
    """Whether the sentence builds on the formula before it."""
    return bool(re.match(r"\W*(?:then|hence|thus|therefore|so)\b", sentence.text))


def unknown_words(text: str) -> list[str]:
    """The words that could restrict the symbols in a way that gdew does not follow."""
    return [word for word in telling_words(text) if not _is_topical(word)]


def _is_topical(word: str) -> bool:
    return word in _TOPICAL or word.removesuffix("s") in _TOPICAL


def telling_words(text: str) -> list[str]:
    """The words that could say what a symbol stands for, as "gradient" and "rotation" do."""
    text = _HARMLESS.sub("", text).replace("constant function", "constant-function")
    return [word for word in re.findall(r"[^\W\d]+(?:-[^\W\d]+)*", text) if word not in _NEUTRAL]
