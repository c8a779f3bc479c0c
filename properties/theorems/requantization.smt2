; Requantizing with a rounded multiplier costs at most 1 ULP, under each rounding scheme.

; Lemma: a relative error is at most the drift, until both values are past the output's range.
(define-fun is-close ((held Real) (exact Real) (width Real) (drift Real)) Bool
  (or (within held exact drift)
      (and (>= held width) (>= exact width))
      (and (<= held (- width)) (<= exact (- width)))))
(define-fun is-drift ((drift Real) (width Real) (error Real)) Bool
  (and (<= 0.0 error) (< error 1.0) (>= width 0.0) (= (* drift (- 1.0 error)) (* width error))))
(define-fun range-lemma ((held Real) (exact Real) (error Real) (width Real) (drift Real)) Bool
  (=> (and (is-drift drift width error) (within-relative held exact error))
      (is-close held exact width drift)))
(push 1)
(assert (not (forall ((held Real) (exact Real) (error Real) (width Real) (drift Real))
  (range-lemma held exact error width drift))))
(set-info :status unsat)
(check-sat)
(pop 1)

; Lemma: the second of two shifts at least halves the error of the first.
(define-fun halving-lemma ((a Real) (b Real) (a-shifted Real) (b-shifted Real) (divisor Real)) Bool
  (=> (and (>= divisor 2.0) (within a b 0.5)
           (= (* a-shifted divisor) a) (= (* b-shifted divisor) b))
      (within a-shifted b-shifted 0.25)))
(push 1)
(assert (not (forall ((a Real) (b Real) (a-shifted Real) (b-shifted Real) (divisor Real))
  (halving-lemma a b a-shifted b-shifted divisor))))
(set-info :status unsat)
(check-sat)
(pop 1)

(define-fun wrap-lemma ((x Int) (limit Int)) Bool (=> (fits x limit) (= (wrap x limit) x)))
(push 1)
(assert (not (forall ((x Int) (limit Int)) (wrap-lemma x limit))))
(set-info :status unsat)
(check-sat)
(pop 1)

; The output's zero point and its clamp lie in a range of this width.
(declare-const width Real)
(declare-const zero-point Int)
(declare-const low Int)
(declare-const high Int)
(assert (<= low high))
(assert (within (to_real low) (to_real zero-point) width))
(assert (within (to_real high) (to_real zero-point) width))
(define-fun code ((rounded Int)) Int (clamp (+ rounded zero-point) low high))

; The accumulator times the exact multiplier, and times the one that the target holds.
(declare-const exact Real)
(declare-const held Real)
(declare-const error Real)
(declare-const drift Real)  ; width * error / (1 - error)
(assert (within-relative held exact error))
(assert (is-drift drift width error))
(assert (range-lemma held exact error width drift))

(declare-const result Int)  ; What the target makes of held.
(assert (not (within-one-ulp (code (round-to-even exact)) (code result))))

; The counterexamples are sought among int8 outputs.
(define-fun is-int8 () Bool (and (= width 255.0) (= low (- 128)) (= high 127)))

; In float32. Its roundings are part of the error, and the last is to an even integer.
(push 1)
(assert (= result (round-to-even held)))

(push 1)
(assert (< drift 1.0))
(set-info :status unsat)
(check-sat)
(pop 1)

(assert (and is-int8 (= error (/ 1.0 128.0))))
(set-info :status sat)
(check-sat)
(pop 1)

; In fixed point. The product is any integer: the accumulator times the multiplier's significand.
(declare-const product Int)
(declare-const divisor Int)

; With one shift, into a register of any width.
(push 1)
(declare-const rounding Rounding)
(declare-const shifted Int)
(declare-const limit Int)
(assert (is-quotient held product divisor))
(assert (= shifted (shift-right product divisor rounding)))
(assert (= result (wrap shifted limit)))
(assert (shift-lemma product divisor rounding held))
(assert (wrap-lemma shifted limit))

(push 1)
(assert (and (fits shifted limit) (< drift (ite (is-to-nearest rounding) 1.0 0.5))))
(set-info :status unsat)
(check-sat)
(pop 1)

(assert (and is-int8 (= divisor 256)))

(push 1)
(assert (and (= limit 128) (= error 0.0)))
(set-info :status sat)
(check-sat)
(pop 1)

(assert (and (= limit int32) (fits shifted limit)))

(push 1)
(assert (and (is-to-nearest rounding) (= error (/ 1.0 128.0))))
(set-info :status sat)
(check-sat)
(pop 1)

; A drift of 0.85 is too much here, though not for one rounding to nearest.
(assert (and (= rounding floor) (= error (/ 1.0 300.0))))
(set-info :status sat)
(check-sat)
(pop 1)

; With two shifts.
(declare-const second-divisor Int)
(declare-const exact-high-half Real)
(declare-const second-quotient Real)
(define-fun rounded-high-half () Int (high-half product divisor))
(assert (is-quotient exact-high-half product divisor))
(assert (is-quotient second-quotient rounded-high-half second-divisor))
(assert (= (* held (to_real second-divisor)) exact-high-half))
(assert (= result (shift-twice product divisor second-divisor)))
(assert (shift-lemma product divisor ties-up exact-high-half))
(assert (shift-lemma rounded-high-half second-divisor ties-away second-quotient))
(assert (halving-lemma (to_real rounded-high-half) exact-high-half second-quotient held
                       (to_real second-divisor)))

(push 1)
(assert (< drift 0.75))
(set-info :status unsat)
(check-sat)
(pop 1)

(assert (and is-int8 (= divisor 256) (= second-divisor 2) (= error (/ 1.0 300.0))))
(set-info :status sat)
(check-sat)
