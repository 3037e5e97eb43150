"""The random walks of Abbott, Austerweil & Griffiths (2012)."""

__lazy_modules__ = [
    "jaxwalk.fluency.models.likelihood.base",
    "jaxwalk.fluency.models.likelihood.guess_weights",
    "jaxwalk.fluency.models.likelihood.guesses",
    "jaxwalk.fluency.models.likelihood.items",
    "jaxwalk.fluency.models.likelihood.profiled",
    "jaxwalk.fluency.models.likelihood.state_reduction",
    "jaxwalk.fluency.models.likelihood.walks",
    "jaxwalk.markov.exact.censoring",
]

from abc import abstractmethod
from typing import Self

import numpy as np
from scipy import sparse

from jaxwalk.fluency.models.likelihood.base import Estimate, Likelihood
from jaxwalk.fluency.models.likelihood.guess_weights import GuessWeightEstimator, compute_hit_covariates
from jaxwalk.fluency.models.likelihood.guesses import GuessEstimate, GuessLikelihood
from jaxwalk.fluency.models.likelihood.items import Items
from jaxwalk.fluency.models.likelihood.profiled import ProfiledLikelihood, compute_chebyshev_coefficients
from jaxwalk.fluency.models.likelihood.state_reduction import compute_walk_probabilities
from jaxwalk.fluency.models.likelihood.walks import (
    RHO_NODES,
    WALK_BOUNDS,
    WalkLikelihood,
    compute_mixture_log_likelihood,
)
from jaxwalk.fluency.models.model import Model
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.engine.random_bits import compute_threshold
from jaxwalk.markov.engine.recorders import FirstHits, Recorder
from jaxwalk.markov.engine.search import Search
from jaxwalk.markov.exact.censoring import compute_next_target_probabilities
from jaxwalk.markov.walk import Walk

# The censored matrices at one point of the declared parameters take 17 MB on USF, and a fit visits many points.
MAX_CACHE_BYTES = 2**26


class WalkModel(Model):
    """A random walk on the network that jumps to the cue with probability `rho` at each step.

    A subclass sets `name`, implements `steps_on`, and may declare `parameters` that `steps_on` reads from `values`.
    The constructor's parameters are those of `Model`.

    With probability `lapse`, an item is replaced by a guess among the unnamed targets, and the walk continues from the
    guess. The probability of item k of a list x is therefore

        P(x[k] | x[1..k-1]) = (1 - lapse) c[k] + lapse g[k],

    where c[k] is the probability that the walk from x[k-1] hits x[k] before any other unnamed target, and g[k] is the
    probability of guessing x[k]. `fit` estimates `rho`, `lapse` and the declared parameters.

    Attributes
    ----------
    guesses_by_frequency : bool
        Whether guesses are proportional to frequency, rather than uniform. `fit` compares both variants. Without
        `data.frequency`, it estimates the guess distribution too (see `likelihood.guesses`).
    """

    is_network_walk = True
    guesses_by_frequency = False

    @abstractmethod
    def steps_on(self, network: Chain) -> Chain:
        """Return the chain that the walk follows between jumps.

        Parameters
        ----------
        network : Chain
            The semantic network.

        Returns
        -------
        Chain
            A chain on the same states. Its transition matrix must be a smooth function of the declared parameters in
            `values`, because the likelihood is interpolated over them.
        """

    @classmethod
    def get_defaults(cls) -> dict[str, float]:
        # rho varies fastest in a grid, because the conditions that share a matrix share one exact propagation.
        return super().get_defaults() | {"rho": 0.0}

    def prepare_inputs(self) -> None:
        # All copies share these caches. The first two are keyed by the values of the declared parameters.
        self._walk_cache: dict[tuple[float, ...], Walk] = {}
        self._matrix_cache: dict[tuple[float, ...], np.ndarray] = {}
        self._likelihood_cache: dict = {}
        self._guess_weights = self.frequency
        self._walk_without_jumps.resolve_targets(self.targets)

    @property
    def _declared_values(self) -> dict[str, float]:
        return {parameter.name: self.values[parameter.name] for parameter in self.parameters}

    @property
    def _walk_without_jumps(self) -> Walk:
        if (point := tuple(self._declared_values.values())) not in self._walk_cache:
            chain = self.steps_on(self.network)
            if self.start is None:
                cue_weights = self._build_state_distribution(self.frequency, chain.states + 1)
                self._walk_cache[point] = self._build_walk_from_virtual_cue(chain, cue_weights)
            else:
                self._walk_cache[point] = Walk(chain, self.start, **self.rules)
        return self._walk_cache[point]

    @property
    def label(self) -> str:
        return self.name + "_with_frequency" * self.guesses_by_frequency

    @property
    def title(self) -> str:
        return f"{self.name} walk" + " with frequency" * self.guesses_by_frequency

    @property
    def condition(self) -> dict[str, str | float]:
        return {
            "transition": self.name,
            "jump": self._walk_without_jumps.jump,
            "rho": self.values["rho"],
            **self._declared_values,
        }

    def get_variants(self) -> list[Self]:
        frequency_variant = self.with_values()
        frequency_variant.guesses_by_frequency = True
        return [self, frequency_variant]

    def apply_estimate(self, estimate: Estimate) -> Self:
        model = super().apply_estimate(estimate)
        if isinstance(estimate, GuessEstimate):
            model._guess_weights = estimate.weights
        return model

    @property
    def walk(self) -> Walk:
        walk = self._walk_without_jumps.with_rho(self.values["rho"])
        if not self.values.get("lapse"):
            return walk
        guess_weights = self._guess_weights if self.guesses_by_frequency else 1
        return walk.with_guess_distribution(self._build_state_distribution(guess_weights, walk.chain.states))

    def build_recorder(self, first_hits: FirstHits, steps: np.int64) -> Recorder:
        if not (lapse := self.values.get("lapse")):
            return first_hits
        return Search(compute_threshold(np.float64(lapse)), steps, first_hits, keeps_cue=False)

    def surface(self, items: Items) -> Likelihood:
        # Without a cue, the walk probabilities also depend on the frequencies, which are the jump distribution.
        key = items.lists if self.start is not None else items
        if self._likelihood_cache.get("key") is not key:
            self._likelihood_cache.update(key=key, coefficients=self._compute_coefficients(items))
        coefficients = self._likelihood_cache["coefficients"]
        constant_term = coefficients[(0,) * len(self.parameters)]
        likelihood = WalkLikelihood(constant_term, self._get_guess_probabilities(items))
        if self.guesses_by_frequency and items.sample is not None:
            estimator = GuessWeightEstimator.from_items(items, items.sample, self._get_hit_covariates())
            likelihood = GuessLikelihood(constant_term, likelihood.guess_probabilities, estimator)
        return ProfiledLikelihood(self.parameters, coefficients, likelihood) if self.parameters else likelihood

    def compute_log_likelihood(self, items: Items, values: dict[str, float]) -> float:
        """Return the exact log-likelihood. It needs the censored matrix at one rho, where `surface` needs all nodes."""
        self._validate_parameter_names(values, [*WALK_BOUNDS, *self._declared_values])
        matrices = self.with_values(**values)._compute_censored_matrices(np.array([values["rho"]]))
        [probabilities] = self._compute_walk_probabilities(matrices, items)
        return float(
            compute_mixture_log_likelihood(probabilities, self._get_guess_probabilities(items), values["lapse"])
        )

    def _compute_coefficients(self, items: Items) -> np.ndarray:
        """Return [*degrees, rhos, items]: the walk probabilities as a Chebyshev series in the declared parameters."""

        def compute_node_probabilities(values: dict[str, float]) -> np.ndarray:
            return self._compute_walk_probabilities(self._get_node_matrices(values), items)

        return compute_chebyshev_coefficients(compute_node_probabilities, self.parameters)

    def _get_node_matrices(self, declared_values: dict[str, float]) -> np.ndarray:
        """Return the censored matrices at `RHO_NODES`."""
        if (matrices := self._matrix_cache.get(point := tuple(declared_values.values()))) is None:
            matrices = self.with_values(**declared_values)._compute_censored_matrices(RHO_NODES)
            if len(self._matrix_cache) * matrices.nbytes < MAX_CACHE_BYTES:
                self._matrix_cache[point] = matrices
        return matrices

    def _get_hit_covariates(self) -> np.ndarray:
        """Return the covariates of the guess weights' prior, from the walk at its default parameter values."""
        if "covariates" not in self._likelihood_cache:
            matrices = self._get_node_matrices({parameter.name: parameter.default for parameter in self.parameters})
            self._likelihood_cache["covariates"] = compute_hit_covariates(matrices[0, :, : len(self.targets)])
        return self._likelihood_cache["covariates"]

    def _compute_walk_probabilities(self, censored_matrices: np.ndarray, items: Items) -> np.ndarray:
        return compute_walk_probabilities(
            censored_matrices, items.lists, items.frequency if self.start is None else None
        )

    def _get_guess_probabilities(self, items: Items) -> np.ndarray:
        return items.frequency_probabilities if self.guesses_by_frequency else items.uniform_probabilities

    def _compute_censored_matrices(self, rhos: np.ndarray) -> np.ndarray:
        """Return [rhos, targets + 1, targets] next-target probabilities. Without a cue, there is one more target."""
        if self.start is not None:
            return compute_next_target_probabilities(self._walk_without_jumps, self.targets.states, rhos)
        # The virtual cue is an absorbing target here, so that each list can apply its own frequencies on leaving it.
        cue = self.network.states
        walk = self._build_walk_from_virtual_cue(self.steps_on(self.network), np.eye(1, cue + 1, cue)[0])
        return compute_next_target_probabilities(walk, np.append(self.targets.states, cue), rhos)

    def _build_walk_from_virtual_cue(self, chain: Chain, cue_weights: np.ndarray) -> Walk:
        """Append a start state to `chain`, whose outgoing weights are the [states + 1] `cue_weights`."""
        rows = sparse.hstack([chain.matrix, sparse.csr_array((chain.states, 1))])
        weights = sparse.vstack([rows, sparse.csr_array(cue_weights[None])])
        return Walk(Chain.from_weights(weights), chain.states, **self.rules)

    def _build_state_distribution(self, target_weights: np.ndarray | float, state_count: int) -> np.ndarray:
        weights = np.zeros(state_count)
        weights[self.targets.states] = target_weights
        return weights / weights.sum()


class UniformWalk(WalkModel):
    """Follows each outgoing edge with equal probability."""

    name = "uniform"

    def steps_on(self, network: Chain) -> Chain:
        return network.uniform


class WeightedWalk(WalkModel):
    """Follows each outgoing edge in proportion to its weight."""

    name = "weighted"

    def steps_on(self, network: Chain) -> Chain:
        return network
