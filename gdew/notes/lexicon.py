"""The words that cannot restrict a symbol, so that gdew loses nothing by passing over them."""

import re


def any_of(phrases: str) -> str:
    """A regular expression for whole words, from alternatives with commas between them."""
    return rf"\b(?:{'|'.join(part.strip() for part in phrases.split(','))})\b"


def pattern_of(phrases: str) -> re.Pattern[str]:
    return re.compile(any_of(phrases))


def _set(words: str) -> set[str]:
    return set(words.split())


_HARMLESS = pattern_of(
    r"(?:twice|\w+ times)(?= continuously| differentiable), full (?:column |row )?rank,"
    r"square(?= matri| and| invertible), one(?= has| gets), linearly independent"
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
    adagrad adam algebra apply backpropagation backpropagating bayes bregman choose collecting
    combining comparator
    cross-entropy differentiate evaluating factoring fenchel hoeffding hölder identities keep lasso
    layer logit logarithm map maximum morrison moving nesterov online play polyak prediction
    quotient recursive related rewrite rewriting rmsprop sherman simplify simplifying substitute
    woodbury young learner rearrange regret round telescope"""
)


def unknown_words(text: str) -> list[str]:
    """The words that could restrict the symbols in a way that gdew does not follow."""
    return [word for word in telling_words(text) if not _is_topical(word)]


def _is_topical(word: str) -> bool:
    return word in _TOPICAL or word.removesuffix("s") in _TOPICAL


def telling_words(text: str) -> list[str]:
    """The words that could say what a symbol stands for, as "gradient" and "rotation" do."""
    text = _HARMLESS.sub("", text).replace("constant function", "constant-function")
    return [word for word in re.findall(r"[^\W\d]+(?:-[^\W\d]+)*", text) if word not in _NEUTRAL]
