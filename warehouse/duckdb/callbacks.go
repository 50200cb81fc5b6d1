package duckdb

/*
#include <stdlib.h>
void vintage_duckdb_call(void *, void *, void *);
void vintage_duckdb_forget(void *);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// goFunction is a function that SQL can call, on a whole chunk of rows at once. It is registered through the C API,
// since duckdb-go shows a list or a struct only by copying it.
type goFunction struct {
	name string
	// takes is the type of all its arguments.
	takes, gives mapping.Type
	// volatile has it called for every row, also where all the rows are the same.
	volatile bool
	// call fills the array of results.
	call func(input mapping.DataChunk, rows int, results unsafe.Pointer) error
}

func (f goFunction) register(conn mapping.Connection) error {
	function, takes, gives := mapping.CreateScalarFunction(), mapping.CreateLogicalType(f.takes), mapping.CreateLogicalType(f.gives)
	defer mapping.DestroyScalarFunction(&function)
	defer mapping.DestroyLogicalType(&takes)
	defer mapping.DestroyLogicalType(&gives)
	mapping.ScalarFunctionSetName(function, f.name)
	mapping.ScalarFunctionSetVarargs(function, takes)
	mapping.ScalarFunctionSetReturnType(function, gives)
	mapping.ScalarFunctionSetSpecialHandling(function) // It is called for NULL too.
	if f.volatile {
		mapping.ScalarFunctionSetVolatile(function)
	}
	handle := C.malloc(C.size_t(unsafe.Sizeof(cgo.Handle(0))))
	*(*cgo.Handle)(handle) = cgo.NewHandle(f)
	mapping.ScalarFunctionSetExtraInfo(function, handle, C.vintage_duckdb_forget)
	mapping.ScalarFunctionSetFunction(function, C.vintage_duckdb_call)
	if mapping.RegisterScalarFunction(conn, function) == mapping.StateError {
		return fmt.Errorf("DuckDB does not accept the function %s", f.name)
	}
	return nil
}

//export vintage_duckdb_call
func vintage_duckdb_call(info, input, output unsafe.Pointer) {
	call, chunk := mapping.FunctionInfo{Ptr: info}, mapping.DataChunk{Ptr: input}
	f, _ := (*cgo.Handle)(mapping.ScalarFunctionGetExtraInfo(call)).Value().(goFunction)
	if err := f.call(chunk, int(mapping.DataChunkGetSize(chunk)), mapping.VectorGetData(mapping.Vector{Ptr: output})); err != nil {
		mapping.ScalarFunctionSetError(call, err.Error())
	}
}

//export vintage_duckdb_forget
func vintage_duckdb_forget(handle unsafe.Pointer) {
	(*cgo.Handle)(handle).Delete()
	C.free(handle)
}
