"""The three margins, each reduced to problems with a finite box."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from simsvc.solvers.problem import Overlap, Problem, Solution, make_feasible, rescale


class Path:
    """Solves one problem for one C after another, each from the solution before it."""

    def __init__(self, problem: Problem, weights: np.ndarray, start: np.ndarray) -> None:
        self.problem, self.weights, self.start = problem, weights, start
        self.last: Solution | None = None
        self.width = 0.0  # the box of the last solution, for an object of weight 1
        self.n_iter = 0

    def solve(self, C: float, loss: str) -> Solution:
        self.n_iter = 0
        if len(np.unique(self.problem.y)) < 2:
            solution = self._boxed(1.0)
        elif np.isinf(C):
            solution = self._hard()
        else:
            solution = self._boxed(C) if loss == "hinge" else self._squared_sum(C)
        return replace(solution, n_iter=self.n_iter)

    def _boxed(self, width: float) -> Solution:
        """The usual soft margin."""
        if self.last is None:
            beta = make_feasible(self.start, self.problem.y, width * self.weights)
            gradient = self.problem.gradient(beta)
        elif self.last.converged and width >= self.width and not self._bounded(self.last).any():
            self.width = width
            return self.last
        else:
            boxes = self.width * self.weights, width * self.weights
            beta, gradient = rescale(self.problem.y, *boxes, self.last.beta, self.last.gradient)
        self.last, self.width = self.problem.solve(width * self.weights, beta, gradient), width
        self.n_iter += self.last.n_iter
        return self.last

    def _bounded(self, solution: Solution) -> np.ndarray:
        return np.abs(solution.beta) >= self.width * self.weights

    def _natural_width(self) -> float:
        """The current box, or else one at which a single α moves the decision by about 1."""
        return self.width or 1 / ((self.problem.scale()[0] or 1.0) * float(self.weights.max()))

    def _hard(self) -> Solution:
        """Widen the box until no α touches it, or until the sides prove to overlap."""
        y, width = self.problem.y, self._natural_width()
        size, precision = self.problem.scale()
        resolution = size * max(precision, 1e-12)
        while True:
            solution = self._boxed(width)
            total, norm = y @ solution.beta, solution.beta @ (y - solution.gradient)
            # Any feasible α marks a point in each side's convex hull, 2|w|/Σα apart.
            if total > 0 and not 4 * norm / total**2 > resolution:
                raise Overlap
            if not self._bounded(solution).any():
                return solution
            width *= 10

    def _squared_sum(self, C: float) -> Solution:
        """The paper's soft margin is the usual one with the box δ at which δ = C·Σξ."""
        tried: dict[float, tuple[float, Solution]] = {}

        def excess(log_width: float) -> float:
            if log_width not in tried:
                delta = float(np.exp(log_width))
                solution = self._boxed(delta)
                slack = np.maximum(self.problem.y * (solution.gradient - solution.intercept), 0)
                wanted = C * float((self.weights * slack) @ self._bounded(solution))
                tried[log_width] = (wanted - delta) / (wanted + delta), solution
            return tried[log_width][0]

        near = float(np.log(min(self._natural_width(), C * self.weights.sum())))
        stride = np.log(4.0) if excess(near) > 0 else -np.log(4.0)
        while excess(near + stride) * stride > 0:
            near += stride
            if abs(near) > 300:  # an indefinite kernel can gain more than δ²/2C for ever
                return replace(tried[near][1], converged=False)
        root = brentq(excess, near, near + stride, xtol=0.01 * self.problem.stop.tol, disp=False)
        solution = tried[root][1]
        return replace(solution, objective=solution.objective - np.exp(2 * root) / (2 * C))
