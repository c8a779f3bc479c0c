; The arithmetic that the theorems share. Put this file before any one of them:
;
;     cat roundings.smt2 bias_folding.smt2 | z3 -in
;
; Each query states the answer that it must get. A claim is proved if its negation is unsat.
; A solver is weak where integers meet products of unknowns, so a fact about products is a lemma:
; it is proved for all arguments, and then asserted for those that a theorem needs.
(set-logic ALL)

(define-fun magnitude ((x Real)) Real (ite (< x 0.0) (- x) x))
(define-fun within ((a Real) (b Real) (error Real)) Bool (<= (- error) (- a b) error))
(define-fun within-relative ((held Real) (exact Real) (error Real)) Bool
  (within held exact (* error (magnitude exact))))
(define-fun within-one-ulp ((a Int) (b Int)) Bool (<= (- 1) (- a b) 1))
(define-fun clamp ((x Int) (low Int) (high Int)) Int (ite (< x low) low (ite (> x high) high x)))

; A two's complement register of n bits has the limit 2^(n - 1).
(define-fun int32 () Int 2147483648)
(define-fun fits ((x Int) (limit Int)) Bool (and (<= (- limit) x) (< x limit)))
(define-fun saturate ((x Int) (limit Int)) Int (clamp x (- limit) (- limit 1)))
(define-fun wrap ((x Int) (limit Int)) Int (- (mod (+ x limit) (* 2 limit)) limit))

; How QuantizeLinear rounds.
(define-fun round-to-even ((x Real)) Int
  (let ((up (to_int (+ x 0.5))))
    (ite (= (to_real up) (+ x 0.5)) (* 2 (div up 2)) up)))

(declare-datatype Rounding ((ties-to-even) (ties-up) (ties-away) (floor) (toward-zero)))
(define-fun is-to-nearest ((rounding Rounding)) Bool
  (or (= rounding ties-to-even) (= rounding ties-up) (= rounding ties-away)))

; A right shift by n has the divisor 2^n. The claims hold for 1 and for every even divisor.
(define-fun is-divisor ((divisor Int)) Bool
  (or (= divisor 1) (and (> divisor 0) (= (mod divisor 2) 0))))

; A rounding right shift, bit for bit. With a positive divisor, div is the arithmetic shift.
(define-fun shift-right ((value Int) (divisor Int) (rounding Rounding)) Int
  (let ((half (div divisor 2)) (last-bit (mod (div value divisor) 2)))
    (ite (= divisor 1) value
    (ite (= rounding ties-to-even) (div (+ value half (- 1) last-bit) divisor)
    (ite (= rounding ties-up) (div (+ value half) divisor)
    (ite (= rounding ties-away) (div (+ value half (ite (< value 0) (- 1) 0)) divisor)
    (ite (or (= rounding floor) (>= value 0)) (div value divisor)
      (- (div (- value) divisor)))))))))

; gemmlowp's two roundings: the product's high half, and then the shift.
(define-fun high-half ((product Int) (divisor Int)) Int (shift-right product divisor ties-up))
(define-fun shift-twice ((product Int) (first Int) (second Int)) Int
  (shift-right (high-half product first) second ties-away))

(define-fun is-quotient ((quotient Real) (value Int) (divisor Int)) Bool
  (and (is-divisor divisor) (= (* quotient (to_real divisor)) (to_real value))))

; Lemma: a shift errs by half a step, or by less than one if it does not round to nearest.
; It takes two steps: one in integers, and the division of that by the divisor.
(define-fun is-rounded ((result Real) (exact Real) (step Real) (nearest Bool)) Bool
  (ite nearest (within result exact (/ step 2.0)) (< (- step) (- result exact) step)))
(define-fun remainder-lemma ((value Int) (divisor Int) (rounding Rounding)) Bool
  (=> (is-divisor divisor)
      (is-rounded (* (to_real (shift-right value divisor rounding)) (to_real divisor))
                  (to_real value) (to_real divisor) (is-to-nearest rounding))))
(define-fun division-lemma ((result Real) (quotient Real) (divisor Real) (nearest Bool)) Bool
  (=> (and (> divisor 0.0) (is-rounded (* result divisor) (* quotient divisor) divisor nearest))
      (is-rounded result quotient 1.0 nearest)))
(define-fun shift-lemma ((value Int) (divisor Int) (rounding Rounding) (quotient Real)) Bool
  (and (remainder-lemma value divisor rounding)
       (division-lemma (to_real (shift-right value divisor rounding)) quotient (to_real divisor)
                       (is-to-nearest rounding))))

(push 1)
(assert (not (forall ((value Int) (divisor Int) (rounding Rounding))
  (remainder-lemma value divisor rounding))))
(set-info :status unsat)
(check-sat)
(pop 1)

(push 1)
(assert (not (forall ((result Real) (quotient Real) (divisor Real) (nearest Bool))
  (division-lemma result quotient divisor nearest))))
(set-info :status unsat)
(check-sat)
(pop 1)
