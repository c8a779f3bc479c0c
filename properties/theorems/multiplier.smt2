; The relative error of a product with a rounded multiplier, which the other theorems take as given.

; A number that is rounded to n significant bits errs by a relative 2^-n at most. This is a
; fixed-point multiplier of n bits, and with n = 24 any normal float32.
(push 1)
(declare-const exact Real)        ; in units of the last bit
(declare-const significand Int)
(declare-const error Real)        ; 2^-n
(assert (within (to_real significand) exact 0.5))
(assert (> error 0.0))
(assert (not (within-relative (to_real significand) exact error)))
(push 1)
(assert (>= (* error (magnitude exact)) 0.5))  ; Its top bit is set.
(set-info :status unsat)
(check-sat)
(pop 1)
(set-info :status sat)
(check-sat)
(pop 1)

; An exact factor, such as the accumulator or a power of two, leaves a relative error as it is.
(push 1)
(assert (not (forall ((held Real) (exact Real) (error Real) (factor Real))
  (=> (within-relative held exact error)
      (within-relative (* factor held) (* factor exact) error)))))
(set-info :status unsat)
(check-sat)
(pop 1)

; Two roundings in turn compound.
(push 1)
(assert (not (forall ((exact Real) (once Real) (twice Real) (first Real) (second Real))
  (=> (and (>= first 0.0) (>= second 0.0)
           (within-relative once exact first) (within-relative twice once second))
      (within-relative twice exact (+ first second (* first second)))))))
(set-info :status unsat)
(check-sat)
(pop 1)
