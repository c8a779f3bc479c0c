; The textbook equations for a quantized LeakyRelu cost at most 1 ULP.

; A multiplier that is worked out in float64 and held in 31 bits has a smaller relative error.
(define-fun error () Real 0.0000000005)
(define-fun largest-code () Real 131072.0)  ; Far from any wrap of int32.

; Lemma: on the negative side, all errors but the last two roundings add up to less than 1/2.
(define-fun mixing-lemma ((alpha Real) (scaled Real) (requantized Real) (zero-point Real)
                          (first Real) (second Real)) Bool
  (=> (and (<= (magnitude alpha) 0.999)
           (<= (magnitude requantized) largest-code) (<= (magnitude zero-point) largest-code)
           (within (- requantized zero-point) scaled 0.5002)
           (within-relative first (* alpha requantized) error)
           (within-relative second (* (- 1.0 alpha) zero-point) error))
      (within (- (+ first second) zero-point) (* alpha scaled) 0.4999)))
(push 1)
(assert (not (forall ((alpha Real) (scaled Real) (requantized Real) (zero-point Real)
                      (first Real) (second Real))
  (mixing-lemma alpha scaled requantized zero-point first second))))
(set-info :status unsat)
(check-sat)
(pop 1)

(declare-const alpha Real)
(declare-const scaled Real)  ; (q - z_in) * x_scale / y_scale, with positive scales
(declare-const zero-point Int)
(declare-const low Int)
(declare-const high Int)
(assert (<= low high))

(declare-const rounding Rounding)
(assert (is-to-nearest rounding))

; Each of the three products is any integer that stands for its exact value, with any shift.
(define-fun is-rescaling ((result Int) (exact Real) (product Int) (divisor Int) (held Real)) Bool
  (and (is-quotient held product divisor)
       (within-relative held exact error)
       (= result (shift-right product divisor rounding))
       (shift-lemma product divisor rounding held)))
(declare-const product-1 Int) (declare-const divisor-1 Int) (declare-const held-1 Real)
(declare-const product-2 Int) (declare-const divisor-2 Int) (declare-const held-2 Real)
(declare-const product-3 Int) (declare-const divisor-3 Int) (declare-const held-3 Real)

(declare-const requantized Int)
(declare-const times-alpha Int)
(declare-const rest Int)
(assert (is-rescaling (- requantized zero-point) scaled product-1 divisor-1 held-1))
(assert (is-rescaling times-alpha (* alpha (to_real requantized)) product-2 divisor-2 held-2))
(assert (is-rescaling rest (* (- 1.0 alpha) (to_real zero-point)) product-3 divisor-3 held-3))
(assert (mixing-lemma alpha scaled (to_real requantized) (to_real zero-point) held-2 held-3))

(define-fun lowered () Int (ite (>= scaled 0.0) requantized (+ times-alpha rest)))
(define-fun exact () Int
  (+ (round-to-even (ite (>= scaled 0.0) scaled (* alpha scaled))) zero-point))
(assert (not (within-one-ulp (clamp exact low high) (clamp lowered low high))))

(define-fun alpha-is-below-one () Bool (<= (magnitude alpha) 0.999))
(define-fun codes-are-small () Bool
  (and (<= (magnitude (to_real requantized)) largest-code)
       (<= (magnitude (to_real zero-point)) largest-code)))

(push 1)
(assert (and alpha-is-below-one codes-are-small))
(set-info :status unsat)
(check-sat)
(pop 1)

; Without either condition, there is a counterexample.
(assert (and (= rounding ties-up) (= divisor-1 divisor-2 divisor-3 int32)))

(push 1)
(assert (and (= alpha 4.0) (= zero-point 0) (= scaled (- 0.5)) codes-are-small))
(set-info :status sat)
(check-sat)
(pop 1)

(assert (and (= alpha 0.5) (= zero-point (* 8 int32)) (= scaled (- 1.0)) alpha-is-below-one))
(set-info :status sat)
(check-sat)
