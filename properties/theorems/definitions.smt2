; The roundings that the theorems share. Put this file before any one of them:
;
;     cat definitions.smt2 bias_folding.smt2 | z3 -in
;
; The answer unsat means that the theorem has no counterexample.
(set-logic ALL)

(define-fun magnitude ((x Real)) Real (ite (< x 0.0) (- x) x))
(define-fun within ((a Real) (b Real) (error Real)) Bool (<= (- error) (- a b) error))
(define-fun within-one-ulp ((a Int) (b Int)) Bool (<= (- 1) (- a b) 1))
(define-fun clamp ((x Int) (low Int) (high Int)) Int (ite (< x low) low (ite (> x high) high x)))

; QuantizeLinear's rounding of a real number.
(define-fun round-to-even ((x Real)) Int
  (let ((up (to_int (+ x 0.5))))
    (ite (= (to_real up) (+ x 0.5)) (* 2 (div up 2)) up)))

(define-fun saturate-int32 ((x Int)) Int (clamp x (- 2147483648) 2147483647))
(define-fun fits-int32 ((x Int)) Bool (= x (saturate-int32 x)))
(define-fun wrap-int32 ((x Int)) Int (- (mod (+ x 2147483648) 4294967296) 2147483648))

(declare-datatype Rounding ((ties-to-even) (ties-up) (ties-away) (floor) (toward-zero)))

; A rounding right shift of two's complement, where step is 2^shift. For a positive step,
; div is the arithmetic shift.
(define-fun shift-right ((value Int) (step Int) (rounding Rounding)) Int
  (let ((half (div step 2)))
    (ite (= step 1) value
    (ite (= rounding ties-to-even) (div (+ value half (- 1) (mod (div value step) 2)) step)
    (ite (= rounding ties-up) (div (+ value half) step)
    (ite (= rounding ties-away) (div (+ value half (ite (< value 0) (- 1) 0)) step)
    (ite (= rounding floor) (div value step)
    (ite (< value 0) (- (div (- value) step)) (div value step)))))))))
