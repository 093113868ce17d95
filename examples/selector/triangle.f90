! Picks the schedule of a triangular loop from Fortran.
!
!     loopcast export c --out selector.h
!     cc -O2 -c -x c -DLOOPCAST_API= selector.h -o selector.o
!     gfortran -O2 -fopenmp triangle.f90 selector.o
module loopcast
  use, intrinsic :: iso_c_binding
  implicit none

  ! The header's struct, field for field.
  type, bind(c) :: loopcast_loop
    type(c_ptr) :: cost_s
    integer(c_int) :: bins
    integer(c_long_long) :: tasks
    integer(c_int) :: workers
    real(c_double) :: overhead_s
    real(c_double) :: delay_s = 0, cost_sd_s = 0, cost_max_s = 0
    type(c_ptr) :: speeds = c_null_ptr
    real(c_double) :: load_cv = 0, load_step_s = 0
  end type

  interface
    integer(c_int) function loopcast_pick_omp(loop, kind, chunk) bind(c)
      import
      type(loopcast_loop), intent(in) :: loop
      integer(c_int), intent(out) :: kind, chunk
    end function
  end interface
end module

program triangle
  use loopcast
  use omp_lib
  implicit none
  integer, parameter :: tasks = 6400, bins = 64
  real(c_double), target :: cost_s(bins)
  real(c_double) :: total
  integer(c_int) :: kind, chunk
  integer :: bin, row, column
  type(loopcast_loop) :: loop

  ! Row i has i entries, of about 2 ns each.
  cost_s = [((bin - 0.5d0) * tasks / bins * 2d-9, bin = 1, bins)]
  loop = loopcast_loop(c_loc(cost_s), bins, tasks, omp_get_max_threads(), 1d-7)
  if (loopcast_pick_omp(loop, kind, chunk) < 0) error stop 'the profile is not valid'
  call omp_set_schedule(kind, chunk)

  total = 0
  !$omp parallel do schedule(runtime) reduction(+:total)
  do row = 1, tasks
    do column = 1, row
      total = total + sqrt(real(row + column, c_double))
    end do
  end do
  print '(a, i0, a, i0, a, es12.6)', 'kind ', kind, ', chunk ', chunk, '; the sum is ', total
end program
