<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="{{tests}}" failures="{{failures}}" errors="{{errors}}">
  <testsuite name="exactq {{command}} {{subject}}" tests="{{tests}}" failures="{{failures}}" errors="{{errors}}" skipped="{{skipped}}">
    <testcase classname="exactq.{{command}}" name="verdict">{{#fails}}<failure message="refuted"/>{{/fails}}{{#errs}}<error message="undecided"/>{{/errs}}<system-out>{{#notes}}{{.}}
{{/notes}}</system-out></testcase>
{{#findings}}{{^is_advice}}    <testcase classname="exactq.{{command}}.finding" name="{{title}}"><failure message="{{title}}">{{#lines}}{{.}}
{{/lines}}</failure></testcase>
{{/is_advice}}{{/findings}}{{#rows}}{{#is_judged}}    <testcase classname="exactq.{{command}}.{{row_kind}}" name="{{name}}">{{#is_refuted}}<failure message="{{note}}"/>{{/is_refuted}}{{#is_undecided}}<skipped message="{{note}}"/>{{/is_undecided}}</testcase>
{{/is_judged}}{{/rows}}  </testsuite>
</testsuites>
