; Folding a bias into the int32 accumulator costs at most 1 ULP.

(define-fun scaling-lemma ((m Real) (a Real) (b Real)) Bool
  (=> (and (< (magnitude m) 2.0) (within a b 0.5)) (< (magnitude (- (* m a) (* m b))) 1.0)))
(push 1)
(assert (not (forall ((m Real) (a Real) (b Real)) (scaling-lemma m a b))))
(set-info :status unsat)
(check-sat)
(pop 1)

(declare-const multiplier Real)  ; x_scale * w_scale / y_scale
(declare-const bias Real)        ; in steps of the accumulator
(declare-const sum Int)          ; of the products
(declare-const zero-point Int)
(declare-const low Int)
(declare-const high Int)
(assert (<= low high))

(define-fun folded () Int (saturate (round-to-even bias) int32))
(declare-const exact Real)
(declare-const lowered Real)
(assert (= exact (+ (to_real sum) bias)))
(assert (= lowered (to_real (wrap (+ sum folded) int32))))
(define-fun code ((accumulator Real)) Int
  (clamp (+ (round-to-even (* multiplier accumulator)) zero-point) low high))

(define-fun multiplier-is-below-two () Bool (< (magnitude multiplier) 2.0))
(define-fun bias-fits () Bool (fits (round-to-even bias) int32))
(define-fun accumulator-fits () Bool (fits (+ sum folded) int32))

(assert (scaling-lemma multiplier exact lowered))
(assert (not (within-one-ulp (code exact) (code lowered))))

(push 1)
(assert (and multiplier-is-below-two bias-fits accumulator-fits))
(set-info :status unsat)
(check-sat)
(pop 1)

; Without any one condition, there is a counterexample among int8 outputs.
(assert (and (= zero-point 0) (= low (- 128)) (= high 127) (fits sum int32)))

(push 1)
(assert (and (= multiplier 8.0) (= sum 0) bias-fits accumulator-fits))
(set-info :status sat)
(check-sat)
(pop 1)

(push 1)
(assert (and multiplier-is-below-two accumulator-fits))
(set-info :status sat)
(check-sat)
(pop 1)

(push 1)
(assert (and multiplier-is-below-two bias-fits))
(set-info :status sat)
(check-sat)
(pop 1)
